package records

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// ErrOvertaken is wrapped, in a problem.Conflict, by the error of Check or
// Commit if Helm made a revision or uninstalled the release meanwhile.
var ErrOvertaken = errors.New("the release was changed with Helm meanwhile")

// Check verifies HelmRecords.expect_newest, that a required record fits, and that
// records may be written. It does nothing if cmd.Helm is unset.
func (s Store) Check(ctx context.Context, cmd *modulev1.Command) error {
	if cmd.GetHelm() == nil {
		return nil
	}
	infos, err := s.listAsExpected(ctx, cmd)
	if err != nil {
		return err
	}
	if cmd.GetHelm().GetRequired() && find(infos, cmd.GetRevision().GetNumber()) == nil && tooLarge(cmd) {
		return errTooLarge(cmd)
	}
	return s.checkRights(ctx, cmd, infos)
}

// listAsExpected lists the records, and fails unless they are as the server saw
// them or as an earlier attempt at the command left them.
func (s Store) listAsExpected(ctx context.Context, cmd *modulev1.Command) ([]*modulev1.HelmRecordInfo, error) {
	infos, err := s.List(ctx, cmd.GetRelease())
	if err != nil {
		return nil, err
	}
	if change := unexpected(cmd, infos); change != "" {
		return nil, problem.New(problem.Conflict, "release %s/%s: %w: %s; look at its history, and repeat the command if it is still wanted",
			cmd.GetRelease().GetNamespace(), cmd.GetRelease().GetName(), ErrOvertaken, change)
	}
	return infos, nil
}

// unexpected says what Helm has done, or returns "".
func unexpected(cmd *modulev1.Command, infos []*modulev1.HelmRecordInfo) string {
	helm := cmd.GetHelm()
	for _, info := range slices.Backward(infos) {
		if info.GetRevision() > helm.GetExpectNewest() && !wroteIt(cmd, info) && !backfilled(cmd, info) {
			return fmt.Sprintf("it has a new revision %d (%s)", info.GetRevision(), info.GetStatus())
		}
	}
	if helm.GetExpectNewest() == 0 || wroteIt(cmd, find(infos, cmd.GetRevision().GetNumber())) {
		return ""
	}
	newest := find(infos, helm.GetExpectNewest())
	status := helmrecord.ParseStatus(newest.GetStatus())
	switch {
	case newest == nil && mayRemoveNewest(cmd):
		return ""
	case newest == nil:
		return fmt.Sprintf("the record of revision %d was removed", helm.GetExpectNewest())
	case helm.GetExpectUid() != "" && helm.GetExpectUid() != newest.GetUid():
		return "it was uninstalled and installed again"
	case helm.GetExpectStatus() != "" && helm.GetExpectStatus() != newest.GetStatus() &&
		(status == flotillav1.Status_STATUS_UNINSTALLED || status == flotillav1.Status_STATUS_UNINSTALLING):
		return "it was uninstalled"
	default:
		return ""
	}
}

func wroteIt(cmd *modulev1.Command, info *modulev1.HelmRecordInfo) bool {
	return info != nil && info.GetRevision() == cmd.GetRevision().GetNumber() && info.GetOperationId() == markOf(cmd)
}

// markOf is never empty, as that is the mark of Helm's own records.
func markOf(cmd *modulev1.Command) string {
	if id := cmd.GetOperationId(); id != "" {
		return id
	}
	return cmd.GetId()
}

// mayRemoveNewest reports whether the command itself could have left neither the
// newest record nor one of its own. An uninstall may delete the whole namespace.
func mayRemoveNewest(cmd *modulev1.Command) bool {
	helm := cmd.GetHelm()
	if helm.GetWrite() == nil {
		return !slices.Contains(helm.GetKeep(), helm.GetExpectNewest())
	}
	return cmd.GetRevision().GetStatus() == flotillav1.Status_STATUS_UNINSTALLED || tooLarge(cmd)
}

func tooLarge(cmd *modulev1.Command) bool {
	data, err := helmrecord.Finish(cmd.GetHelm().GetWrite(), cmd.GetRevision())
	return err == nil && len(data) > helmrecord.MaxBytes
}

func errTooLarge(cmd *modulev1.Command) error {
	return problem.New(problem.Limit, "Helm's record of revision %d of release %s/%s is too large for a Secret, whose limit is %d MiB",
		cmd.GetRevision().GetNumber(), cmd.GetRelease().GetNamespace(), cmd.GetRelease().GetName(), helmrecord.MaxBytes>>20)
}

func find(infos []*modulev1.HelmRecordInfo, revision int32) *modulev1.HelmRecordInfo {
	for _, info := range infos {
		if info.GetRevision() == revision {
			return info
		}
	}
	return nil
}
