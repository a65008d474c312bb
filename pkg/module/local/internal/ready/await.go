package ready

import (
	"cmp"
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// standing is what a target's state means for the wait.
type standing int

const (
	unseen standing = iota
	pending
	reached
	// stalled fails the wait once nothing else is pending. Until then it may
	// yet be put right by what is.
	stalled
	// doomed fails the wait at once.
	doomed
)

// state is all that a wait keeps of an object.
type state struct {
	standing standing
	health   flotillav1.Health
	message  string
	// uid and pods, a selector, lead a diagnosis to events and Pods.
	uid  types.UID
	pods string
	// overdue marks a Deployment that has been past its progress deadline
	// since before the wait.
	overdue bool
}

// goal is what a wait waits for.
type goal struct {
	// judge is given each version of an object, and nil when it is absent.
	judge        func(ctx context.Context, target Target, live metav1.Object, last state) state
	metadataOnly func(kube.Resource) bool
}

// board is the state of a wait, which its watches write.
type board struct {
	targets []Target
	// changed has room for one signal.
	changed chan struct{}

	mu     sync.Mutex
	states []state
	counts [doomed + 1]int
	lost   map[kube.Selection]bool
	err    error
	ended  bool
}

func (b *board) update(change func()) {
	b.mu.Lock()
	// Once the wait is over, its result stands.
	if !b.ended {
		change()
		b.ended = b.err != nil || b.counts[doomed] > 0 || b.counts[unseen]+b.counts[pending] == 0
	}
	b.mu.Unlock()
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

func (b *board) over() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.ended
}

// await watches the targets until the wait is over, and returns their last
// states. Its error is ErrTimeout itself, or says why it could not go on.
func (w Waiter) await(ctx context.Context, targets []Target, g goal) ([]state, error) {
	b := &board{
		targets: targets, states: make([]state, len(targets)), ended: len(targets) == 0,
		changed: make(chan struct{}, 1), lost: map[kube.Selection]bool{},
	}
	b.counts[unseen] = len(targets)
	watching, stop := context.WithTimeout(ctx, w.remaining())
	var watches sync.WaitGroup
	for selection, members := range selections(targets, g) {
		watches.Go(func() { w.track(watching, b, selection, members, g) })
	}
	w.report(watching, b)
	stop()
	watches.Wait()

	switch {
	case b.ended && b.err == nil:
		return b.states, nil
	case ctx.Err() != nil:
		return nil, interrupted(ctx)
	case b.err != nil:
		return nil, b.err
	case len(b.lost) > 0:
		return nil, problem.New(problem.Unavailable, "the Kubernetes API server was out of reach when the wait ended, after %s", w.timeout())
	default:
		return b.states, ErrTimeout
	}
}

func (w Waiter) timeout() time.Duration { return cmp.Or(max(w.Timeout, 0), defaultTimeout) }

func (w Waiter) remaining() time.Duration {
	if w.Began.IsZero() {
		return w.timeout()
	}
	// Began is by another clock, which may be ahead.
	return max(w.timeout()-max(time.Since(w.Began), 0), min(lastLook, w.timeout()/4))
}

func interrupted(ctx context.Context) error {
	return problem.New(problem.Unavailable, "the wait was interrupted: %w", ctx.Err())
}

// selections returns the watches to make, each with its targets' positions.
func selections(targets []Target, g goal) map[kube.Selection][]int {
	groups := map[kube.Selection][]int{}
	for i, target := range targets {
		s := kube.Selection{Resource: target.Resource, MetadataOnly: g.metadataOnly != nil && g.metadataOnly(target.Resource)}
		if target.Resource.Namespaced {
			s.Namespace = target.Namespace
		}
		// A cluster's other CRDs can come to hundreds of megabytes.
		if target.kind() == crdKind && !s.MetadataOnly {
			s.Fields = byName(target.Name)
		}
		groups[s] = append(groups[s], i)
	}
	narrowed := make(map[kube.Selection][]int, len(groups))
	for s, members := range groups {
		if len(members) == 1 {
			s.Fields = byName(targets[members[0]].Name)
		}
		narrowed[s] = members
	}
	return narrowed
}

func byName(name string) string {
	return fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
}

// track keeps the states of one selection's targets current. Only it writes them.
func (w Waiter) track(ctx context.Context, b *board, selection kube.Selection, members []int, g goal) {
	named := map[string][]int{}
	for _, i := range members {
		named[b.targets[i].Name] = append(named[b.targets[i].Name], i)
	}
	judge := func(i int, live metav1.Object, last state) state {
		target := b.targets[i]
		if live == nil || target.UID != "" && target.UID != live.GetUID() {
			return g.judge(ctx, target, nil, last)
		}
		next := g.judge(ctx, target, live, last)
		next.uid = live.GetUID()
		if object, whole := live.(*unstructured.Unstructured); whole {
			next.pods = PodSelector(object)
		}
		return next
	}
	set := func(i int, next state) {
		b.update(func() {
			b.counts[b.states[i].standing]--
			b.counts[next.standing]++
			b.states[i] = next
		})
	}
	listed := map[int]bool{}
	endList := func() {
		for _, i := range members {
			if !listed[i] {
				set(i, judge(i, nil, b.states[i]))
			}
		}
		b.update(func() { delete(b.lost, selection) })
	}

	err := w.Kube.Watch(ctx, selection, func(change kube.Change, live metav1.Object) {
		switch change {
		case kube.Listing:
			clear(listed)
		case kube.Listed:
			endList()
		case kube.Lost:
			b.update(func() { b.lost[selection] = true })
		case kube.Present, kube.Deleted:
			for _, i := range named[live.GetName()] {
				listed[i] = true
				next := judge(i, live, b.states[i])
				if change == kube.Deleted {
					next = judge(i, nil, next)
				}
				set(i, next)
			}
		}
	})
	switch {
	case ctx.Err() != nil:
	case apierrors.IsNotFound(err):
		// The kind's CRD was deleted, and its objects with it.
		clear(listed)
		endList()
	default:
		b.update(func() { b.err = cmp.Or(b.err, kube.Problem(err, "watching %s", b.targets[members[0]].id())) })
	}
}
