package survey

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

const parallelImports = 4

// takeIn appends Helm's records to the history, and their objects to the inventory.
func (r *reconciler) takeIn(ctx context.Context, records []*modulev1.HelmRecordInfo, tell bool) error {
	if len(records) == 0 {
		return nil
	}
	revisions := make([]*storev1.Revision, len(records))
	faults := make([]error, len(records))
	var group errgroup.Group
	group.SetLimit(parallelImports)
	for i, record := range records {
		group.Go(func() error {
			revisions[i], faults[i] = r.convert(ctx, record)
			// Only the newest record is indispensable.
			if i < len(records)-1 && problem.Is(faults[i], problem.Invalid) {
				return nil
			}
			return faults[i]
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	first := len(r.History.GetRevisions())
	for i, revision := range revisions {
		if faults[i] != nil {
			r.notice("%v; that revision is left out", faults[i])
			continue
		}
		revision.Summary.Drift = release.Latest(r.History).GetSummary().GetDrift()
		confine.Inherit(revision, release.Latest(r.History))
		r.History.Revisions = append(r.History.Revisions, revision)
		if tell {
			r.notice("revision %d was made %s, and is now in the history", records[i].GetRevision(), maker(records[i]))
		}
	}
	if deployed := release.Latest(r.History, release.Deployed, release.Uninstalled); deployed != nil {
		release.SupersedeBefore(r.History, deployed.GetSummary().GetNumber())
	}
	r.Moved = true
	return r.takeInObjects(ctx, r.History.GetRevisions()[first:])
}

func maker(record *modulev1.HelmRecordInfo) string {
	if record.GetOperationId() != "" {
		return "after this server's backup, or by another server"
	}
	return "with Helm"
}

// takeInObjects adds the objects that may exist: those of the last revision that
// was deployed, and of all that failed after it.
func (r *reconciler) takeInObjects(ctx context.Context, revisions []*storev1.Revision) error {
	var listed []*modulev1.Inventory
	for _, revision := range slices.Backward(revisions) {
		status := revision.GetSummary().GetStatus()
		if status == release.Uninstalled {
			break
		}
		content, err := r.ledger.Content(ctx, revision)
		if err != nil {
			return err
		}
		objects, err := plan.Listed(content.GetManifest(), r.Ref, r.Inspection.GetCapabilities())
		if err != nil {
			return fmt.Errorf("revision %d of %s: %w", revision.GetSummary().GetNumber(), release.Name(r.Ref), err)
		}
		listed = slices.Insert(listed, 0, objects)
		if status != release.Failed {
			break
		}
	}
	return r.distrustInventory(ctx, listed...)
}

// distrustInventory forgets what was last applied to each object, and adds more.
func (r *reconciler) distrustInventory(ctx context.Context, more ...*modulev1.Inventory) error {
	inventory, err := r.ledger.Inventory(ctx, r.History)
	if err != nil {
		return err
	}
	r.History.Inventory, err = r.ledger.Save(ctx, plan.Union(slices.Insert(more, 0, plan.Unknown(inventory))...))
	return err
}

// convert stores the content of one of Helm's records, and returns it as a revision.
func (r *reconciler) convert(ctx context.Context, record *modulev1.HelmRecordInfo) (*storev1.Revision, error) {
	summary, content, err := r.read(ctx, record)
	if err != nil {
		return nil, err
	}
	if status := summary.GetStatus(); helmrecord.Pending(status) || status == flotillav1.Status_STATUS_UNSPECIFIED {
		summary.Status, summary.Description = release.Failed, interrupted(record)
	}
	revision := &storev1.Revision{Summary: summary, HelmRecordUid: record.GetUid()}
	packed, err := helmrecord.PackChartFiles(content.GetChartFiles())
	if err != nil {
		return nil, err
	}
	if revision.ChartFiles, err = r.ledger.Blobs().Put(ctx, packed); err != nil {
		return nil, err
	}
	content.ChartFiles = nil
	revision.Content, err = r.ledger.Save(ctx, content)
	return revision, err
}

func interrupted(record *modulev1.HelmRecordInfo) string {
	return "Helm left this revision " + record.GetStatus()
}

// read returns one of Helm's records, or problem.Invalid if it holds no release.
func (r *reconciler) read(ctx context.Context, record *modulev1.HelmRecordInfo) (*flotillav1.Revision, *flotillav1.RevisionContent, error) {
	if r.tiller != nil {
		return r.readTiller(ctx, record.GetRevision())
	}
	stored, err := r.Cluster.ReadHelmRecord(ctx, &modulev1.ReadHelmRecordRequest{
		Release: r.Ref, Revision: record.GetRevision(), Caller: confine.Author(release.Latest(r.History)),
	})
	if problem.Is(err, problem.NotFound) {
		return nil, nil, problem.New(problem.Unavailable, "Helm removed its record of revision %d while it was being read", record.GetRevision())
	}
	if err != nil {
		return nil, nil, err
	}
	summary, content, err := helmrecord.Decode(stored.GetData())
	if err != nil {
		return nil, nil, problem.New(problem.Invalid, "Helm's record of revision %d of %s is unreadable: %w", record.GetRevision(), release.Name(r.Ref), err)
	}
	summary.Release, summary.Number = r.Ref, record.GetRevision()
	summary.Labels, summary.OperationId = stored.GetLabels(), record.GetOperationId()
	return summary, content, nil
}
