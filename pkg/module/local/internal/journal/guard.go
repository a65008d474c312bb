package journal

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"

	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

const (
	// trust is how long writes go on without a look at the journal. It is far
	// shorter than a lease, so a process that was paused looks before it writes.
	trust = time.Second
	// grace is how long a request may go on after its context has ended. A write
	// that was abandoned could land after the next attempt has read its object.
	grace = 5 * time.Second
)

// write is a request that changes an object of the release.
type write struct {
	item *modulev1.Item
	// ended is zero while the request is in flight.
	ended time.Time
}

// Verify returns nil if the claim held at some time after the call began, and
// so during all reads before it. Concurrent calls share a request.
func (c *Claim) Verify(ctx context.Context) error { return c.verifySince(ctx, time.Now()) }

func (c *Claim) verifySince(ctx context.Context, since time.Time) error {
	if known, err := c.knownSince(since); known {
		return err
	}
	c.turn.Lock()
	defer c.turn.Unlock()
	if known, err := c.knownSince(since); known {
		return err
	}
	began := time.Now()
	fresh, err := c.store.read(ctx, c.cmd.GetRelease())
	if err != nil {
		return err
	}
	c.entry = fresh
	if err := c.holds(fresh.Journal); err != nil {
		return err
	}
	c.confirm(began)
	return nil
}

func (c *Claim) knownSince(since time.Time) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lost != nil || c.confirmed.After(since), c.lost
}

// Lost returns the reason if the claim is known to have ended.
func (c *Claim) Lost() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lost
}

func (c *Claim) holds(journal *modulev1.Journal) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost == nil && journal.GetHolder() != c.holder {
		c.lost = Displaced(c.cmd, journal.GetFence(), journal.GetCommandId())
	}
	return c.lost
}

func (c *Claim) confirm(at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.confirmed = at
	maps.DeleteFunc(c.unconfirmed, func(w *write, _ struct{}) bool { return !w.ended.IsZero() && w.ended.Before(at) })
}

// Write makes one request that changes the cluster, unless ctx or the claim has
// ended. Item names the object, and is nil if it is no part of the inventory.
func (c *Claim) Write(ctx context.Context, item *modulev1.Item, request func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.verifySince(ctx, time.Now().Add(-trust)); err != nil {
		return err
	}
	ctx, cancel := linger(ctx)
	defer cancel()
	if item == nil {
		return request(ctx)
	}
	w := &write{item: item}
	c.mu.Lock()
	c.unconfirmed[w] = struct{}{}
	c.mu.Unlock()

	err := request(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	w.ended = time.Now()
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Code < http.StatusInternalServerError {
		delete(c.unconfirmed, w)
	}
	return err
}

// Close ends an attempt that has no result. If newer work has begun, it notes in
// the journal the objects that this attempt may have written since. It goes on
// for a moment after ctx has ended.
func (c *Claim) Close(ctx context.Context) error {
	if len(c.doubtful()) == 0 {
		return nil
	}
	ctx, cancel := linger(ctx)
	defer cancel()
	if err := c.Verify(ctx); c.Lost() == nil {
		return err
	}
	doubtful := c.doubtful()
	c.turn.Lock()
	defer c.turn.Unlock()
	_, err := c.store.update(ctx, c.cmd.GetRelease(), c.entry, func(old *modulev1.Journal) (*modulev1.Journal, error) {
		next := proto.CloneOf(old)
		next.Disturbances++
		next.Disturbed = &modulev1.Inventory{}
		seen := map[manifest.ID]bool{}
		for _, item := range append(doubtful, old.GetDisturbed().GetItems()...) {
			if id := manifest.IDOf(item.GetRef()); !seen[id] {
				seen[id] = true
				next.Disturbed.Items = append(next.Disturbed.Items, item)
			}
		}
		return next, nil
	})
	return err
}

func (c *Claim) doubtful() (items []*modulev1.Item) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for w := range c.unconfirmed {
		items = append(items, w.item)
	}
	return items
}

// linger returns a context that ends a grace period after ctx does.
func linger(ctx context.Context) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			cancel()
		case <-lingering.Done():
		}
	})
	return lingering, func() {
		stop()
		cancel()
	}
}
