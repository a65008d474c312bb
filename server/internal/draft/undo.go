package draft

import (
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// Undo returns the request that takes back this one, which failed as the verb:
// an uninstall for an install, and otherwise a rollback to the last good revision.
func (r Request) Undo(verb flotillav1.Verb, h *storev1.History) (Request, error) {
	if verb == flotillav1.Verb_VERB_INSTALL {
		uninstall := &flotillav1.UninstallReleaseRequest{Release: r.Release, Run: r.Run}
		return RequestOf(&flotillav1.Change{Request: &flotillav1.Change_Uninstall{Uninstall: uninstall}}), nil
	}
	good := release.Latest(h, release.Deployed, release.Superseded)
	if good == nil {
		return Request{}, problem.New(problem.NotFound, "the release has no earlier revision that succeeded")
	}
	rollback := &flotillav1.RollbackReleaseRequest{
		Release:  r.Release,
		Revision: good.GetSummary().GetNumber(),
		Run:      r.Run,
		Apply: &flotillav1.ApplyOptions{
			ForceReplace:      r.Apply.GetForceReplace(),
			RefuseConflicts:   r.Apply.GetRefuseConflicts(),
			RecreateImmutable: r.Apply.GetRecreateImmutable(),
			SkipValidation:    r.Apply.GetSkipValidation(),
		},
	}
	if r.Record != nil {
		rollback.Record = &flotillav1.RecordOptions{HistoryMax: r.Record.HistoryMax, NoHelmRecord: r.Record.GetNoHelmRecord()}
	}
	return RequestOf(&flotillav1.Change{Request: &flotillav1.Change_Rollback{Rollback: rollback}}), nil
}
