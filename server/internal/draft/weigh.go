package draft

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/conceal"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// weigh notes how an upgrade differs from the latest revision in other things
// than objects, and reports whether it has the same manifest and hooks.
func (d *Draft) weigh(ctx context.Context, latest *storev1.Revision, group *flotillav1.PlanGroup) (bool, error) {
	if d.Verb != flotillav1.Verb_VERB_UPGRADE {
		return false, nil
	}
	old := latest.GetSummary()
	content, err := d.ledger.Content(ctx, latest)
	if err != nil {
		return false, err
	}
	if d.formerSecrets, err = conceal.Of(content); err != nil {
		return false, err
	}
	sameValues := sameJSON(content.GetValues(), d.Content.GetValues())
	if confine.Covers(d.req.Gate.Mandate(), latest) && sameValues && latest.GetArchive() == d.archive && !sameOutput(content, d.Content) && d.rendered.PostRendered == nil {
		if err := d.steady(ctx, latest, content); err != nil {
			return false, err
		}
	}
	group.FromChart = old.GetChart()
	for _, aspect := range []struct {
		name string
		same bool
	}{
		{"chart", old.GetChart().GetName() == d.Revision.GetChart().GetName() && old.GetChart().GetVersion() == d.Revision.GetChart().GetVersion()},
		{"values", sameValues},
		{"hooks", sameHooks(content, d.Content)},
		{"labels", maps.Equal(old.GetLabels(), d.Revision.GetLabels())},
		{"service account", old.GetServiceAccount() == d.Revision.GetServiceAccount()},
		{"drift policy", proto.Equal(policy(old), policy(d.Revision))},
		{"status, as the latest revision is not deployed", old.GetStatus() == release.Deployed},
	} {
		if !aspect.same {
			group.AlsoChanges = append(group.AlsoChanges, aspect.name)
		}
	}
	return sameOutput(content, d.Content), nil
}

// steady handles a chart whose output differs from the latest revision's though
// its archive and values don't. If that is due to the revision's number, or to
// chance, the old output is kept, so that an unchanged plan stays empty and
// generated passwords stay. If it is due to the cluster, the new output stands.
func (d *Draft) steady(ctx context.Context, latest *storev1.Revision, content *flotillav1.RevisionContent) error {
	old, in := latest.GetSummary(), d.rendered
	in.WantPackedFiles, in.Revision = false, old.GetNumber()
	if copied := old.GetRollbackRevision(); copied != 0 {
		in.Revision = copied
	}
	if in.Revision == 1 || proto.Equal(old.GetFirstDeployed(), old.GetLastDeployed()) {
		in.Revision, in.IsUpgrade, in.Chart = 1, false, proto.CloneOf(in.Chart)
		in.Chart.Values = content.GetValues()
	}
	first, err := d.run(ctx, in)
	if err != nil {
		return err
	}
	if !sameOutput(first.Content, content) {
		second, err := d.run(ctx, in)
		if err != nil || sameOutput(first.Content, second.Content) {
			return err
		}
		d.Warnings = append(d.Warnings, "the chart renders differently each time; as it and its values are unchanged, the plan keeps the output of the latest revision")
	}
	d.Content = content
	return d.copyFrom(latest)
}

func sameOutput(a, b *flotillav1.RevisionContent) bool {
	return a.GetManifest() == b.GetManifest() && sameHooks(a, b)
}

func sameHooks(a, b *flotillav1.RevisionContent) bool {
	return slices.EqualFunc(a.GetHooks(), b.GetHooks(), func(a, b *flotillav1.Hook) bool { return a.GetManifest() == b.GetManifest() })
}

// sameJSON takes 1 and 1.0 for the same, as Helm's record doesn't tell them apart.
func sameJSON(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	first, second := map[string]any{}, map[string]any{}
	// Values that are absent stay empty.
	_, _ = json.Unmarshal(a, &first), json.Unmarshal(b, &second)
	return reflect.DeepEqual(first, second)
}

// policy returns a revision's drift policy with its default filled in.
func policy(revision *flotillav1.Revision) *flotillav1.DriftPolicy {
	filled := &flotillav1.DriftPolicy{Mode: flotillav1.DriftMode_DRIFT_MODE_WARN}
	proto.Merge(filled, revision.GetDrift())
	return filled
}
