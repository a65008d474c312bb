package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/tiller"
)

const (
	// helmPatience is how long a pending record is taken to mean that Helm is
	// still at work. Helm's own default timeout is 5 minutes for each step.
	helmPatience = 15 * time.Minute
	maxNotices   = 10
)

// ErrUnadopted is wrapped by the error for a release that only Helm knows.
var ErrUnadopted = errors.New("is managed by Helm, not by Flotilla")

// reconciler brings a situation's history up to date with its cluster.
type reconciler struct {
	*Situation
	ledger  *release.Ledger
	purpose Purpose
	// foreign is whether the cluster has had commands that the store knows nothing of.
	foreign bool
	// tiller, if set, has the records in place of Helm's own.
	tiller *tiller.Storage
}

func (r *reconciler) notice(format string, args ...any) {
	h := r.History
	h.Notices = append(h.Notices, fmt.Sprintf(format, args...))
	h.Notices = h.Notices[max(0, len(h.Notices)-maxNotices):]
}

// adoptCommand is the command line that a user is pointed to.
func (r *reconciler) adoptCommand() string {
	return fmt.Sprintf("flotilla adopt %s -n %s --cluster %s", r.Ref.GetName(), r.Ref.GetNamespace(), r.Ref.GetCluster())
}

func (r *reconciler) compareFences(epoch uint64) error {
	theirs := r.Inspection.GetFence()
	if r.foreign = module.CompareFences(theirs, r.Fence) > 0; !r.foreign {
		return nil
	}
	if theirs.GetEpoch() > max(epoch, r.Fence.GetEpoch()) && r.Inspection.GetRevision() > 0 && r.purpose != ToSeize {
		return problem.New(problem.Conflict, "%s was last changed by a Flotilla server whose store is newer than this one's: use that server, or take the release back with %s --force",
			release.Name(r.Ref), r.adoptCommand())
	}
	r.Fence = theirs
	return nil
}

func (r *reconciler) compareRecords(ctx context.Context) error {
	records := r.Inspection.GetHelmRecords()
	if len(records) == 0 {
		return r.withoutRecords(ctx)
	}
	known := len(r.History.GetRevisions()) > 0 && !r.History.GetPurged()
	if !known && r.purpose < ToAdopt {
		return problem.New(problem.Exists, "%s %w: adopt it first, with %s", release.Name(r.Ref), ErrUnadopted, r.adoptCommand())
	}
	if err := r.checkHelmIdle(records[len(records)-1]); err != nil {
		return err
	}
	if known {
		newer, clash, err := r.match(ctx, records)
		switch {
		case err != nil:
			return err
		case clash == nil:
			return r.takeIn(ctx, newer, true)
		case r.purpose != ToSeize:
			return problem.New(problem.Conflict, "%s: Helm's revision %d is not the one in Flotilla's history, so the two have gone separate ways: compare helm history with flotilla history, then replace Flotilla's with %s --force",
				release.Name(r.Ref), clash.GetRevision(), r.adoptCommand())
		}
		r.notice("Flotilla's history of the release clashed with Helm's at revision %d, and was replaced by it", clash.GetRevision())
	}
	r.History.Revisions, r.History.Purged = nil, false
	return r.takeIn(ctx, records, false)
}

// checkHelmIdle refuses to get in the way of Helm at work.
func (r *reconciler) checkHelmIdle(newest *modulev1.HelmRecordInfo) error {
	status := helmrecord.ParseStatus(newest.GetStatus())
	ours := release.Numbered(r.History, newest.GetRevision())
	switch {
	case r.purpose == ToSeize, !helmrecord.Pending(status):
		return nil
	case status == flotillav1.Status_STATUS_UNINSTALLING:
		if r.purpose == ToUninstall || ours.GetHelmRecordUid() == newest.GetUid() && ours.GetSummary().GetStatus() == release.Failed {
			return nil
		}
		return problem.New(problem.Conflict, "Helm has begun to uninstall %s: let it finish, uninstall the release again, or keep it with %s --force",
			release.Name(r.Ref), r.adoptCommand())
	case ours.GetHelmRecordUid() == newest.GetUid(), time.Since(newest.GetCreated().AsTime()) > helmPatience:
		return nil
	}
	return problem.New(problem.Conflict, "Helm is at work on %s (revision %d is %s): try again when it has finished or, if it was killed, run %s --force",
		release.Name(r.Ref), newest.GetRevision(), newest.GetStatus(), r.adoptCommand())
}

// withoutRecords handles a cluster that has none of Helm's records of the release.
func (r *reconciler) withoutRecords(ctx context.Context) error {
	latest, reached := release.Latest(r.History), r.Inspection.GetRevision()
	recorded := slices.ContainsFunc(r.History.GetRevisions(), func(revision *storev1.Revision) bool { return revision.GetHelmRecordUid() != "" })
	switch {
	case latest == nil || r.History.GetPurged():
		if r.foreign && reached > 0 {
			r.notice("the cluster has had revision %d of this release from a server or a store other than this one", reached)
		}
	case r.foreign && reached > 0:
		release.ForgetHelmRecords(r.History)
		r.Moved = true
		r.Doubt = problem.ToProto(problem.New(problem.Conflict, "%s has been changed since this server's backup was made: the cluster is at revision %d and the history here ends at %d, with no Helm record to tell the difference. Nothing was done; run the command again to go ahead, over that newer work",
			release.Name(r.Ref), reached, latest.GetSummary().GetNumber()))
		return r.distrustInventory(ctx)
	case recorded || r.foreign:
		r.markPurged(latest.GetSummary())
		return r.distrustInventory(ctx)
	}
	return nil
}

func (r *reconciler) markPurged(latest *flotillav1.Revision) {
	if latest.GetStatus() != release.Uninstalled {
		latest.Status, latest.Deleted, latest.Description = release.Uninstalled, timestamppb.Now(), "Uninstalled from elsewhere"
	}
	release.SupersedeBefore(r.History, latest.GetNumber())
	release.ForgetHelmRecords(r.History)
	r.History.Purged, r.Moved = true, true
	r.notice("the release was uninstalled from elsewhere after revision %d: Helm's records of it are gone", latest.GetNumber())
}
