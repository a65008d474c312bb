package ready

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Hook waits until a Job or Pod has finished; any other kind succeeds at once.
// With follow, it streams the containers' output meanwhile. The phase is
// SUCCEEDED, and the error nil; FAILED, also on a timeout; UNKNOWN if the object
// vanished; or RUNNING if the wait could not go on.
func (w Waiter) Hook(ctx context.Context, target Target, follow bool) (flotillav1.HookPhase, error) {
	if !target.runs() {
		return flotillav1.HookPhase_HOOK_PHASE_SUCCEEDED, nil
	}
	w = w.serial()
	if follow {
		defer w.follow(ctx, target)()
	}
	targets := []Target{target}
	states, err := w.await(ctx, targets, goal{judge: judgeHook})
	phase := flotillav1.HookPhase_HOOK_PHASE_FAILED
	switch {
	case err != nil && !errors.Is(err, ErrTimeout):
		return flotillav1.HookPhase_HOOK_PHASE_RUNNING, err
	case states[0].standing == reached:
		return flotillav1.HookPhase_HOOK_PHASE_SUCCEEDED, nil
	case states[0].health == missing:
		phase = flotillav1.HookPhase_HOOK_PHASE_UNKNOWN
	}
	return phase, w.explain(ctx, problem.HookFailed, "finished", targets, states, err)
}

func (t Target) runs() bool { return t.kind() == jobKind || t.kind() == podKind }

func judgeHook(_ context.Context, _ Target, live metav1.Object, last state) state {
	object, exists := live.(*unstructured.Unstructured)
	if !exists {
		return vanished(last)
	}
	s := state{standing: pending}
	if s.health, s.message = outcome(object); s.health == healthy {
		s.standing = reached
	} else if s.health == failed {
		s.standing = doomed
	}
	return s
}
