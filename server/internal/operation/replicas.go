package operation

import (
	"context"

	replicav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/replica/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Placement says which replica holds a cluster's session. That one runs the
// cluster's operations, so no command takes an extra hop, no two replicas want
// one lease, and the limit for one cluster holds for all replicas together.
type Placement interface {
	// Here reports whether this replica holds it, as far as it knows.
	Here(cluster string) bool
	// Confirm reports whether the store agrees that it does.
	Confirm(ctx context.Context, cluster string) bool
	// Elsewhere reports whether another does.
	Elsewhere(ctx context.Context, cluster string) bool
}

// summon has a release's runner look again, on whichever replica.
func (e *Engine) summon(ref *flotillav1.ReleaseRef) {
	e.parts.Mesh.Tell(&replicav1.Hint{Body: &replicav1.Hint_Work{Work: ref}})
	e.wake(ref, true)
}

// touch tells an operation's watchers, on every replica, to read it again.
func (e *Engine) touch(id string) {
	e.feeds.touch(id)
	e.parts.Mesh.Tell(&replicav1.Hint{Body: &replicav1.Hint_Operation{Operation: id}})
}

// publish gives an event to the operation's watchers on every replica.
func (a *attempt) publish(event *flotillav1.Event) {
	a.feed.publish(event)
	a.parts.Mesh.Tell(&replicav1.Hint{Body: &replicav1.Hint_Event{Event: &replicav1.OperationEvent{Operation: a.id, Event: event}}})
}

func (e *Engine) hear(hint *replicav1.Hint) {
	switch body := hint.GetBody().(type) {
	case *replicav1.Hint_Work:
		if e.parts.Placement.Here(body.Work.GetCluster()) {
			e.wake(body.Work, true)
		}
	case *replicav1.Hint_Operation:
		e.feeds.touch(body.Operation)
	case *replicav1.Hint_Event:
		if watched := e.feeds.find(body.Event.GetOperation()); watched != nil {
			watched.publish(body.Event.GetEvent())
		}
	}
}

// Reachable fails as Clusters.Connect does. But work for another replica's cluster
// needs no link to that replica, which finds it in the store.
func (e *Engine) Reachable(ctx context.Context, cluster string) error {
	if e.parts.Placement.Elsewhere(ctx, cluster) {
		return nil
	}
	_, err := e.parts.Clusters.Connect(ctx, cluster)
	return err
}
