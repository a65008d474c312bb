package survey

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// match pairs Helm's records with the history's revisions. It returns the
// records that come after the history, or one that contradicts it.
func (r *reconciler) match(ctx context.Context, records []*modulev1.HelmRecordInfo) (newer []*modulev1.HelmRecordInfo, clash *modulev1.HelmRecordInfo, err error) {
	latest := release.Latest(r.History).GetSummary().GetNumber()
	paired := map[*storev1.Revision]bool{}
	var older *modulev1.HelmRecordInfo
	for _, record := range records {
		ours := release.Numbered(r.History, record.GetRevision())
		switch {
		case record.GetRevision() > latest:
			newer = append(newer, record)
		case ours == nil:
			older = record
		default:
			if same, err := r.same(ctx, ours, record); err != nil || !same {
				return nil, record, err
			}
			paired[ours] = true
			if err := r.follow(ctx, ours, record); err != nil {
				return nil, nil, err
			}
		}
	}
	// With nothing in common, an older number means that the release began again.
	if older != nil && len(paired) == 0 {
		return nil, older, nil
	}
	for _, revision := range r.History.GetRevisions() {
		if !paired[revision] {
			revision.HelmRecordUid = ""
		}
	}
	return newer, nil, nil
}

func (r *reconciler) same(ctx context.Context, ours *storev1.Revision, record *modulev1.HelmRecordInfo) (bool, error) {
	if ours.GetHelmRecordUid() == record.GetUid() || record.GetOperationId() != "" && record.GetOperationId() == ours.GetSummary().GetOperationId() {
		return true, nil
	}
	// A cluster restored from a backup has the same records under new UIDs.
	theirs, _, err := r.read(ctx, record)
	if problem.Is(err, problem.Invalid) {
		return false, nil
	}
	return proto.Equal(theirs.GetLastDeployed(), ours.GetSummary().GetLastDeployed()), err
}

// follow gives a revision the status that Helm has since given its record.
func (r *reconciler) follow(ctx context.Context, ours *storev1.Revision, record *modulev1.HelmRecordInfo) error {
	status := helmrecord.ParseStatus(record.GetStatus())
	stale := outdated(ours, status)
	ours.HelmRecordUid = record.GetUid()
	summary := ours.GetSummary()
	switch {
	case status == flotillav1.Status_STATUS_UNINSTALLING && r.purpose == ToSeize:
		summary.Status, summary.Description = release.Failed, interrupted(record)
		return r.distrustInventory(ctx)
	case !stale:
		return nil
	case status == release.Superseded:
		summary.Status = status
		return nil
	}
	theirs, _, err := r.read(ctx, record)
	if err != nil {
		return err
	}
	summary.Status, summary.Description, summary.Deleted = status, theirs.GetDescription(), theirs.GetDeleted()
	r.Moved = true
	r.notice("revision %d is %s by Helm's record in the cluster, and now by Flotilla's history too", summary.GetNumber(), record.GetStatus())
	if status != release.Failed {
		release.SupersedeBefore(r.History, summary.GetNumber())
	}
	return r.distrustInventory(ctx)
}

// outdated reports whether the status of a revision's record is newer than its own.
func outdated(ours *storev1.Revision, theirs flotillav1.Status) bool {
	switch ours.GetSummary().GetStatus() {
	case release.Deployed:
		return theirs == release.Superseded || theirs == release.Failed || theirs == release.Uninstalled
	case release.Failed:
		// Work that was given up on, ours or Helm's, may have finished after all.
		givenUp := ours.GetHelmRecordUid() == "" || ours.GetSummary().GetOperationId() == ""
		return theirs == release.Uninstalled || givenUp && (theirs == release.Deployed || theirs == release.Superseded)
	case release.Uninstalled:
		return theirs == release.Superseded
	default:
		return false
	}
}

// Agrees reports whether a history already accounts for the newest of Helm's
// records, which is nil if there is none. If not, it needs a survey.
func Agrees(h *storev1.History, newest *modulev1.HelmRecordInfo) bool {
	latest := release.Latest(h)
	if latest == nil || h.GetPurged() {
		return true
	}
	return latest.GetHelmRecordUid() == newest.GetUid() && !outdated(latest, helmrecord.ParseStatus(newest.GetStatus()))
}
