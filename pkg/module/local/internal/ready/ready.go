package ready

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Ready waits until the targets are ready, all at once. Jobs count only with
// jobs, and must then complete.
//
// A failed Job, Pod or CRD ends the wait at once. An object that its controller
// has given up on, such as a Deployment that passes its progress deadline, ends
// it when nothing else is pending. A Pod that crashes, can't pull its image or
// can't be scheduled may recover, and has until the timeout.
func (w Waiter) Ready(ctx context.Context, targets []Target, jobs bool) error {
	w = w.serial()
	targets = slices.DeleteFunc(watchable(targets), func(t Target) bool { return t.kind() == jobKind && !jobs })
	assessor := &Assessor{Kube: w.Kube}
	states, err := w.await(ctx, targets, goal{
		metadataOnly: func(r kube.Resource) bool { return Statusless(r.GroupKind()) },
		judge: func(ctx context.Context, target Target, live metav1.Object, last state) state {
			if live == nil {
				return w.absent(target, last)
			}
			return assessor.judge(ctx, target, live, last)
		},
	})
	return w.explain(ctx, problem.NotReady, "ready", targets, states, err)
}

func (a *Assessor) judge(ctx context.Context, target Target, live metav1.Object, last state) state {
	s := state{standing: pending}
	s.health, s.message = a.Health(ctx, live)
	object, whole := live.(*unstructured.Unstructured)
	if whole && target.kind() == deploymentKind {
		// The condition outlives the rollout that it is about, into the upgrade
		// or rollback that mends it.
		s.overdue = (last.standing == unseen || last.overdue) && condition(object, "Progressing").Reason == "ProgressDeadlineExceeded"
	}
	switch kind := target.kind(); {
	case s.health == healthy:
		s.standing = reached
	case s.health != failed || s.overdue:
	case kind == podKind:
		if ended, _ := outcome(object); ended == failed {
			s.standing = doomed
		}
	case kind == jobKind, kind == crdKind:
		s.standing = doomed
	default:
		s.standing = stalled
	}
	return s
}

func (w Waiter) absent(target Target, last state) state {
	switch {
	case target.kind() != jobKind:
		return state{standing: pending, health: missing, message: "Not found"}
	case last.standing == unseen:
		// A short ttlSecondsAfterFinished does this.
		w.warn("%s was gone before the wait began, so whether it succeeded is unknown", target.id())
		return state{standing: reached, health: missing}
	default:
		return vanished(last)
	}
}

// vanished is the state of a Job or Pod that no longer exists.
func vanished(last state) state {
	if last.standing == reached || last.standing == doomed {
		return last
	}
	return state{standing: doomed, health: missing, message: "Deleted before its end was seen, so its outcome is unknown"}
}

// Gone waits until the targets no longer exist.
func (w Waiter) Gone(ctx context.Context, targets []Target) error {
	w = w.serial()
	targets = watchable(targets)
	states, err := w.await(ctx, targets, goal{
		metadataOnly: func(kube.Resource) bool { return true },
		judge: func(_ context.Context, _ Target, live metav1.Object, _ state) state {
			switch {
			case live == nil:
				return state{standing: reached, health: missing}
			case live.GetDeletionTimestamp() == nil:
				return state{standing: pending, health: progressing, message: "Still exists"}
			default:
				return state{standing: pending, health: terminating, message: deletion(live)}
			}
		},
	})
	return w.explain(ctx, problem.NotReady, "gone", targets, states, err)
}

// watchable leaves out the objects of aggregated APIs that have no watch: with
// none, no controller acts on them either.
func watchable(targets []Target) []Target {
	return slices.DeleteFunc(slices.Clone(targets), func(t Target) bool { return !t.Resource.Listable || !t.Resource.Watchable })
}
