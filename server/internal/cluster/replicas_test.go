package cluster_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// runTwo gives a test two replicas without a mesh, so that every hint is lost.
func runTwo(t *testing.T, test func(t *testing.T, a, b *rig)) {
	s, err := store.Open(t.Context(), store.Config{Driver: store.Memory})
	check(t, err)
	defer s.Close()
	stalled := &atomic.Bool{}
	s.Measure(func(string, time.Duration, error) {
		for stalled.Load() {
			time.Sleep(time.Second)
		}
	})
	synctest.Test(t, func(t *testing.T) {
		open := func(place string) *rig {
			r := &rig{t: t, store: s, stalled: stalled, options: replica.Options{Shared: true, Linked: true, Place: place, Log: hclog.NewNullLogger()}}
			r.options.OnNATS = func() bool { return !r.offNATS.Load() }
			r.open()
			return r
		}
		test(t, open("a"), open("b"))
	})
}

func patrol() {
	time.Sleep(replica.Interval)
	synctest.Wait()
}

func TestEveryReplicaShowsTheNewestSession(t *testing.T) {
	runTwo(t, func(t *testing.T, a, b *rig) {
		agent := b.enrol(a.add("c", false))
		first := a.dial(agent)
		time.Sleep(time.Minute)
		if got := b.wantState("c", online); got.GetReplica() != "a" || time.Since(got.GetLastSeen().AsTime()) > 2*replica.Interval {
			t.Errorf("the other replica shows %v", got)
		}
		_, err := b.Connect(t.Context(), "c")
		want(t, err, problem.Unavailable, "replica at a, which can't be reached")

		second := b.dial(agent)
		patrol()
		want(t, first.Err(), problem.Unavailable, "newer session")
		if a.wantState("c", online).GetReplica() != "b" || !a.Elsewhere(t.Context(), "c") || !b.Confirm(t.Context(), "c") {
			t.Error("the session has not moved")
		}

		// An agent that has lost its session is waited for, once.
		second.Close(context.Canceled)
		a.wantState("c", offline)
		began := time.Now()
		_, err = a.Connect(t.Context(), "c")
		if want(t, err, problem.ClusterOffline, "last seen"); time.Since(began) < replica.Grace || time.Since(began) > replica.Grace+3*replica.Interval {
			t.Errorf("it waited %s", time.Since(began))
		}
		want(t, b.wantConnect("c", 0), problem.ClusterOffline, "last seen")
	})
}

func TestAReplicaWithoutNATSSendsItsAgentsAway(t *testing.T) {
	runTwo(t, func(t *testing.T, a, b *rig) {
		session := a.dial(a.enrol(a.add("c", false)))
		check(t, a.ServeLocal(t.Context(), "local", nil, ""))
		a.offNATS.Store(true)
		b.offNATS.Store(true)
		time.Sleep(time.Minute)
		check(t, errors.Join(session.Err(), a.roster.Unfit(), b.roster.Unfit()))

		b.offNATS.Store(false)
		time.Sleep(4 * replica.Interval)
		want(t, session.Err(), problem.Unavailable, "can't reach NATS")
		if check(t, b.roster.Unfit()); !a.Here("local") {
			t.Error("the local cluster was given up")
		}
		a.offNATS.Store(false)
		check(t, a.roster.Unfit())
	})
}

func TestAReplicaWithoutTheStoreSendsItsAgentsAwayIfThereAreOthers(t *testing.T) {
	for _, others := range []bool{true, false} {
		runTwo(t, func(t *testing.T, a, b *rig) {
			session := a.dial(a.enrol(a.add("c", false)))
			if !others {
				b.Close()
			}
			patrol()
			a.stalled.Store(true)
			time.Sleep(7 * replica.Interval)
			want(t, a.roster.Unfit(), problem.Unavailable, "store")
			if ended := session.Err(); (ended != nil) != others {
				t.Errorf("with others %v, the session has %v", others, ended)
			}
			a.stalled.Store(false)
			time.Sleep(2 * replica.Interval)
			check(t, a.roster.Unfit())
		})
	}
}

func TestRevocationReachesAnotherReplica(t *testing.T) {
	runTwo(t, func(t *testing.T, a, b *rig) {
		removed, replaced := a.dial(a.enrol(a.add("removed", false))), a.dial(a.enrol(a.add("replaced", false)))
		check(t, b.Remove(t.Context(), "removed"))
		b.enrol(b.add("replaced", true))
		patrol()
		want(t, removed.Err(), problem.Unauthenticated, "was removed")
		want(t, replaced.Err(), problem.Unauthenticated, "newer join token")
	})
}

func TestARenewalOnAnotherReplicaKeepsTheSession(t *testing.T) {
	runTwo(t, func(t *testing.T, a, b *rig) {
		request := a.add("c", false)
		session := a.dial(a.enrol(request))
		time.Sleep(certificateLifetime / 2)
		b.enrol(request)
		time.Sleep(certificateLifetime - time.Minute)
		check(t, session.Err())
		time.Sleep(2 * time.Minute)
		want(t, session.Err(), problem.Unauthenticated, "expired")
	})
}

func TestTheClustersOfAReplicaThatLeftAreWaitedFor(t *testing.T) {
	runTwo(t, func(t *testing.T, a, b *rig) {
		returning := a.enrol(a.add("returning", false))
		a.dial(returning)
		a.dial(a.enrol(a.add("lost", false)))
		patrol()
		a.Close()
		connected := make(chan error)
		go func() { connected <- b.wantConnect("returning", 5*time.Second) }()
		time.Sleep(5 * time.Second)
		b.dial(returning)
		check(t, <-connected)
		time.Sleep(replica.Grace)
		want(t, b.wantConnect("lost", 0), problem.ClusterOffline, "last seen 17s ago")
	})
}

func TestOneReplicaAtATimeHoldsTheLocalCluster(t *testing.T) {
	runTwo(t, func(t *testing.T, a, b *rig) {
		check(t, a.ServeLocal(t.Context(), "local", nil, ""))
		check(t, b.ServeLocal(t.Context(), "local", nil, ""))
		time.Sleep(time.Minute)
		if !a.Here("local") || b.Here("local") {
			t.Error("the first replica is not the only holder")
		}
		want(t, b.Remove(t.Context(), "local"), problem.Conflict, "--local-cluster")
		a.Close()
		patrol()
		if b.wantState("local", online).GetReplica() != "b" {
			t.Error("the other replica did not take over")
		}
	})
}
