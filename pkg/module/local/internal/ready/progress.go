package ready

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	reportInterval = 250 * time.Millisecond
	reportedFew    = 5
)

// report sends what the wait is waiting for as that changes, until the wait is
// over or ctx ends. A wait that is over at first sight sends nothing.
func (w Waiter) report(ctx context.Context, b *board) {
	var sent *flotillav1.Waiting
	send := func() bool {
		waiting := b.waiting()
		if waiting == nil || proto.Equal(waiting, sent) {
			return false
		}
		sent = waiting
		w.Events(&flotillav1.Event{Detail: &flotillav1.Event_Waiting{Waiting: proto.CloneOf(waiting)}})
		return true
	}
	// quiet is set while it is too soon to send again.
	var quiet <-chan time.Time
	for !b.over() {
		if quiet == nil && send() {
			quiet = time.After(reportInterval)
		}
		select {
		case <-b.changed:
		case <-quiet:
			quiet = nil
		case <-ctx.Done():
			return
		}
	}
	if sent != nil {
		send()
	}
}

// waiting returns nil until every target has been seen.
func (b *board) waiting() *flotillav1.Waiting {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.counts[unseen] > 0 {
		return nil
	}
	waiting := &flotillav1.Waiting{Ready: int32(b.counts[reached]), Total: int32(len(b.targets))}
	for i, s := range b.states {
		if s.standing == reached {
			continue
		}
		t := b.targets[i]
		waiting.Pending = append(waiting.Pending, &flotillav1.ObjectStatus{
			Ref:     &flotillav1.ObjectRef{Group: t.Resource.Group, Kind: t.Resource.Kind, Namespace: t.Namespace, Name: t.Name},
			Version: t.Resource.Version, Health: s.health, Message: s.message,
		})
		if len(waiting.Pending) == reportedFew {
			break
		}
	}
	return waiting
}
