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
		return r.Uninstall(false), nil
	}
	good := release.Latest(h, release.Deployed, release.Superseded)
	if good == nil {
		return Request{}, problem.New(problem.NotFound, "the release has no earlier revision that succeeded")
	}
	return r.Rollback(good.GetSummary().GetNumber()), nil
}

// Uninstall returns an uninstall with those of the request's options that suit one.
func (r Request) Uninstall(keepHistory bool) Request {
	uninstall := &flotillav1.UninstallReleaseRequest{Release: r.Release, Run: r.Run, Submit: r.Submit, KeepHistory: keepHistory}
	return RequestOf(&flotillav1.Change{Request: &flotillav1.Change_Uninstall{Uninstall: uninstall}})
}

// Rollback returns a rollback with those of the request's options that suit one.
func (r Request) Rollback(revision int32) Request {
	rollback := &flotillav1.RollbackReleaseRequest{
		Release:  r.Release,
		Revision: revision,
		Run:      r.Run,
		Submit:   r.Submit,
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
	return RequestOf(&flotillav1.Change{Request: &flotillav1.Change_Rollback{Rollback: rollback}})
}
