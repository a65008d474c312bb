package operation_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"
)

// alone is the Placement of an engine without replicas.
type alone struct{}

func (alone) Here(string) bool                       { return false }
func (alone) Confirm(context.Context, string) bool   { return false }
func (alone) Elsewhere(context.Context, string) bool { return false }

// seat is the placement of one of two replicas that exchange no hints.
type seat struct {
	number int32
	holder *atomic.Int32
}

func (s seat) Here(string) bool                              { return s.holder.Load() == s.number }
func (s seat) Confirm(_ context.Context, name string) bool   { return s.Here(name) }
func (s seat) Elsewhere(_ context.Context, name string) bool { return !s.Here(name) }

func TestOnlyTheHolderRunsWorkAndItWaitsForNoLease(t *testing.T) {
	simulate(t, func(r *rig) {
		holder := &atomic.Int32{}
		r.placement = seat{0, holder}
		r.start()
		r.placement = seat{1, holder}
		other := r.start("--lease-duration=1h")
		time.Sleep(time.Second)

		r.setBehaviour(hang)
		id := r.submit(other, r.upgrade("a"))
		r.want(other, id, "QUEUED")
		time.Sleep(10 * time.Second)
		r.want(other, id, "RUNNING")

		// The first still renews its lease, unaware that the agent has left it.
		holder.Store(1)
		r.setBehaviour(nil)
		r.setAbsent(nil)
		r.want(other, id, "SUCCEEDED")
		time.Sleep(time.Minute)
		r.wantRisingFences(2)
		r.wantHistory("1 deployed a")
	})
}
