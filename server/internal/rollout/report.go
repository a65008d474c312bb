package rollout

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

const (
	// maxProblem keeps the record small when many fail. The operation has the whole message.
	maxProblem = 2000
	maxKept    = 5
)

// report is news of a target's step.
type report struct {
	target int
	step   int32

	// If the step has not ended: what it waits for, and whether that is an offline cluster.
	waitingFor string
	stalled    bool

	ended bool
	// operation is nil if the step has none, or if it was refused.
	operation *flotillav1.Operation
	err       error
}

// take applies a report. One of a step that is over, by another report, changes nothing.
func (b *board) take(r report) {
	t := b.targets[r.target]
	if !t.active() || t.progress.GetStep() != r.step {
		return
	}
	if !r.ended {
		t.WaitingFor, t.progress.Stalled = r.waitingFor, r.stalled
		return
	}
	if r.operation == nil && t.State != verifying {
		t.OperationId = ""
	}
	if revision := r.operation.GetRevision(); revision != nil && revision.GetOperationId() == r.operation.GetId() {
		t.Revision, t.progress.Baseline = revision.GetNumber(), release.BaselineOf(revision)
		t.progress.Changed, t.progress.Applied, t.Reverted, t.Remains = true, t.progress.GetApplied() || r.err == nil, false, nil
	}
	switch {
	case t.State == reverting:
		b.reverted(t, r)
	case b.GetState() == undoing:
		t.rest(pending)
	case r.err != nil:
		b.stumbled(t, r.err)
	case t.State == applying && t.release.GetTest():
		t.Problem = nil
		b.begin(t, inTest)
	default:
		t.Problem = nil
		t.rest(ready)
	}
}

// stumbled defers, retries or fails a target whose step failed.
func (b *board) stumbled(t *target, cause error) {
	hopeless := []flotillav1.Reason{problem.Stale, problem.Cancelled, problem.Suspended, problem.ClusterOffline, problem.ClusterNotFound}
	switch patience := b.record.GetDeferFor().AsDuration(); {
	case t.State == applying && problem.Is(cause, problem.ClusterOffline) && patience > 0:
		t.rest(deferred)
		t.Attempts, t.WaitingFor = t.Attempts-1, operation.Comeback(t.GetRelease())
		if t.progress.GetDeferredUntil() == nil {
			t.progress.DeferredUntil = timestamppb.New(b.now.Add(patience))
		}
	case t.State == verifying, slices.Contains(hopeless, problem.ReasonOf(cause)), t.progress.GetRetriesUsed() >= t.release.GetRetries():
		b.fail(t, cause)
	default:
		t.progress.RetriesUsed++
		t.Problem = brief(cause)
		b.begin(t, t.State)
	}
}

func (b *board) fail(t *target, cause error) {
	t.Problem = brief(cause)
	if t.release.GetUpgrade().GetRollbackOnFailure() && t.progress.GetChanged() && t.revertible() && !problem.Is(cause, problem.Stale) {
		b.begin(t, reverting)
	} else {
		t.rest(failed)
	}
}

// reverted ends the taking back of a target, after its failure or by an undo.
func (b *board) reverted(t *target, r report) {
	switch {
	case r.err != nil && b.GetState() == undoing:
		t.rest(notUndone)
		t.Problem = brief(r.err)
		return
	case r.err != nil:
		t.rest(failed)
		t.Problem = brief(fmt.Errorf("%w\nand it could not be taken back: %s", problem.FromProto(t.GetProblem()), r.err.Error()))
		return
	}
	t.progress.Changed, t.progress.Applied, t.Reverted = false, false, true
	t.Remains = append(slices.Clone(t.line.GetRemains()), kept(r.operation)...)
	if t.line.GetInstall() {
		t.progress.Baseline = &storev1.Baseline{}
		if t.keepsHistory() {
			t.progress.Baseline = release.BaselineOf(r.operation.GetRevision())
		}
	}
	if t.rest(failed); b.GetState() == undoing {
		t.rest(undone)
	}
}

// keepsHistory reports whether the release had a history before the rollout installed it.
func (t *target) keepsHistory() bool { return t.line.GetPlanned().GetBaseline().GetNumber() != 0 }

func kept(finished *flotillav1.Operation) (remains []string) {
	for _, object := range finished.GetObjects() {
		if object.GetAction() != flotillav1.Action_ACTION_KEPT {
			continue
		}
		if len(remains) == maxKept {
			return append(remains, "more objects stay: see operation "+finished.GetId())
		}
		remains = append(remains, fmt.Sprintf("%s stays: %s", manifest.IDOf(object.GetRef()), object.GetDetail()))
	}
	return remains
}

func brief(cause error) *flotillav1.Problem {
	p := problem.ToProto(cause)
	if text := []rune(p.GetMessage()); len(text) > maxProblem {
		p.Message = string(text[:maxProblem]) + "…"
	}
	return p
}
