package survey

import (
	"context"
	"slices"
	"time"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/tiller"
)

// FromTiller makes Helm 2's history of a release the situation's, which must have
// none of its own, and returns warnings. Only to seize does it pass Tiller at work.
func FromTiller(ctx context.Context, ledger *release.Ledger, situation *Situation, storage *tiller.Storage, purpose Purpose) ([]string, error) {
	ref := situation.Ref
	found, err := storage.Revisions(ctx, ref.GetName())
	if err != nil {
		return nil, err
	}
	numbers := found[ref.GetName()]
	if len(numbers) == 0 {
		return nil, problem.New(problem.ReleaseNotFound, "%s in cluster %s hold no release %q: check --tiller-namespace and --tiller-storage", storage, ref.GetCluster(), ref.GetName())
	}
	newest, content, err := storage.Read(ctx, ref.GetName(), numbers[len(numbers)-1])
	switch {
	case err != nil:
		return nil, err
	case newest.GetRelease().GetNamespace() != ref.GetNamespace():
		return nil, problem.New(problem.ReleaseNotFound, "Helm 2's release %q is in namespace %.63q, not in %s: name that with -n", ref.GetName(), newest.GetRelease().GetNamespace(), ref.GetNamespace())
	case helmrecord.Pending(newest.GetStatus()) && purpose != ToSeize && time.Since(newest.GetLastDeployed().AsTime()) < helmPatience:
		return nil, problem.New(problem.Conflict, "Tiller is at work on %s (revision %d is %s): try again when it has finished or, if it was killed, add --force",
			release.Name(ref), newest.GetNumber(), helmrecord.StatusName(newest.GetStatus()))
	}

	r := &reconciler{Situation: situation, ledger: ledger, purpose: purpose, tiller: storage}
	records := make([]*modulev1.HelmRecordInfo, len(numbers))
	for i, number := range numbers {
		records[i] = &modulev1.HelmRecordInfo{Revision: number}
	}
	r.History.Revisions, r.History.Inventory, r.History.Purged, r.History.Notices = nil, "", false, nil
	if err := r.takeIn(ctx, records, false); err != nil {
		return nil, err
	}
	for _, revision := range r.History.GetRevisions() {
		revision.FromTiller = true
	}
	for _, hook := range content.GetHooks() {
		if slices.Contains(hook.GetEvents(), tiller.TestFailure) {
			r.notice("the test %q is expected to fail, which only Helm 2 knew of: it will not be run", hook.GetName())
		}
		if slices.Contains(hook.GetEvents(), tiller.CRDInstall) {
			r.notice("the crd-install hook %q is left in place and never run: move it to the chart's crds/ folder", hook.GetName())
		}
	}
	warnings := r.History.GetNotices()
	r.History.Notices = nil
	return warnings, nil
}

// readTiller is read for a record of Tiller's.
func (r *reconciler) readTiller(ctx context.Context, number int32) (*flotillav1.Revision, *flotillav1.RevisionContent, error) {
	summary, content, err := r.tiller.Read(ctx, r.Ref.GetName(), number)
	if err != nil {
		return nil, nil, err
	}
	// Helm 2's names were the cluster's, so one may have been used elsewhere before.
	if summary.GetRelease().GetNamespace() != r.Ref.GetNamespace() {
		return nil, nil, problem.New(problem.Invalid, "Helm 2's revision %d of %q was in another namespace", number, r.Ref.GetName())
	}
	summary.Release = r.Ref
	if status := summary.GetStatus(); helmrecord.Pending(status) || status == flotillav1.Status_STATUS_UNSPECIFIED {
		summary.Status, summary.Description = release.Failed, "Helm 2 left this revision "+helmrecord.StatusName(status)
	}
	return summary, content, nil
}
