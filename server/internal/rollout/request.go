package rollout

import (
	"google.golang.org/protobuf/proto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
)

// request returns the operation for a step of a target. It is refused as stale
// unless the release is still as the plan found it, or as the rollout left it.
func (b *board) request(t *target, step flotillav1.TargetState) draft.Request {
	u := proto.CloneOf(t.release.GetUpgrade())
	// The rollout takes a failure back itself, once retries and tests have had their turn.
	u.Release, u.RollbackOnFailure, u.Submit = t.GetRelease(), false, &flotillav1.SubmitOptions{IdempotencyKey: b.stepKey(t)}
	req := draft.RequestOf(&flotillav1.Change{Request: &flotillav1.Change_Upgrade{Upgrade: u}})
	planned := &storev1.Planned{Baseline: t.progress.GetBaseline()}

	switch {
	case step == inTest:
		test := &flotillav1.TestReleaseRequest{Release: u.GetRelease(), Run: u.GetRun(), Submit: u.GetSubmit()}
		req = draft.RequestOf(&flotillav1.Change{Request: &flotillav1.Change_Test{Test: test}})
	case step == reverting && t.line.GetInstall():
		req = req.Uninstall(t.keepsHistory())
		// Whoever has uninstalled the release meanwhile has done the work.
		req.Change.GetUninstall().IgnoreNotFound = true
	case step == reverting:
		req = req.Rollback(t.line.GetPreviousRevision())
	default:
		planned.Rendering = t.line.GetPlanned().GetRendering()
		// After a first write the objects are the rollout's own doing.
		if t.GetRevision() == 0 {
			planned.Basis = t.line.GetPlanned().GetBasis()
		}
		// A failed install is retried as one, so that its hooks run.
		if t.line.GetInstall() && !t.progress.GetApplied() {
			req = draft.RequestOf(&flotillav1.Change{Request: &flotillav1.Change_Install{Install: &flotillav1.InstallReleaseRequest{
				Release: u.GetRelease(), Chart: u.GetChart(), Apply: u.GetApply(), Run: u.GetRun(), Record: u.GetRecord(), Submit: u.GetSubmit(),
				Crds: u.GetCrds(), CreateNamespace: u.GetCreateNamespace(), Replace: true,
			}}})
		}
	}
	req.Planned = planned
	return req
}

// mandate returns that of who asked for a target's step.
func (b *board) mandate(t *target) *storev1.Mandate {
	commission, actor := b.record.GetCommission(), b.GetActor()
	if undoer := b.record.GetUndoer(); t.State == reverting && undoer != "" {
		commission, actor = b.record.GetUndoCommission(), undoer
	}
	mandate := confine.Within(commission, t.line.GetCluster())
	mandate.User = actor
	return mandate
}
