package drift

import (
	"context"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// confine leaves out the objects that the revision's author has no say over, as
// even whether they differ from what it wrote is not for that user to learn.
// Those that the release had before Helm changed it are no secret, and stay.
func (s *Service) confine(ctx context.Context, f *finding, situation *survey.Situation, latest *storev1.Revision) error {
	scopes := confine.ScopesOf(situation.Inspection.GetCapabilities())
	outside := func(o *modulev1.Object) bool { return !confine.Allows(latest.GetAuthor(), scopes.Home(o.GetRef())) }
	if !slices.ContainsFunc(f.deployed.Objects, outside) {
		return nil
	}
	had, err := s.vouchedObjects(ctx, situation)
	all := len(f.deployed.Objects)
	f.deployed.Objects = slices.DeleteFunc(f.deployed.Objects, func(o *modulev1.Object) bool { return outside(o) && !had[manifest.IDOf(o.GetRef())] })
	f.leftOut = all - len(f.deployed.Objects)
	return err
}

// vouchedObjects returns those of the last revision that a user of Flotilla made or adopted.
func (s *Service) vouchedObjects(ctx context.Context, situation *survey.Situation) (map[manifest.ID]bool, error) {
	had := map[manifest.ID]bool{}
	for _, revision := range slices.Backward(situation.History.GetRevisions()) {
		if revision.GetUnvouched() {
			continue
		}
		content, err := s.Ledger.Content(ctx, revision)
		if err != nil {
			return nil, err
		}
		// A manifest that the cluster has outgrown vouches for nothing.
		listed, _ := plan.Listed(content.GetManifest(), situation.Ref, situation.Inspection.GetCapabilities())
		for _, item := range listed.GetItems() {
			had[manifest.IDOf(item.GetRef())] = true
		}
		break
	}
	return had, nil
}

// beyond reports whether a drifted object is one that the revision's author may not write.
func beyond(revision *storev1.Revision, diff *flotillav1.ObjectDiff) bool {
	return !confine.Allows(revision.GetAuthor(), diff.GetRef().GetNamespace())
}

// shortfall says what is not done for a revision because nobody has vouched for it, if anything.
func (f *finding) shortfall(latest *storev1.Revision) error {
	const remedy = "until a deployer of the whole cluster vouches for revision %d, which Helm made, with `flotilla adopt`"
	summary := latest.GetSummary()
	switch {
	case f.leftOut > 0:
		return problem.New(problem.PermissionDenied, "objects outside its namespace, %d in all, are not compared "+remedy, f.leftOut, summary.GetNumber())
	case modeOf(summary) == flotillav1.DriftMode_DRIFT_MODE_CORRECT && slices.ContainsFunc(f.diffs, func(diff *flotillav1.ObjectDiff) bool { return beyond(latest, diff) }):
		return problem.New(problem.PermissionDenied, "drift outside its namespace is not corrected "+remedy, summary.GetNumber())
	}
	return nil
}
