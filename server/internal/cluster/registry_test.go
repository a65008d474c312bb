package cluster_test

import (
	"context"
	"fmt"
	"maps"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestStatesOfACluster(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		want(t, r.wantConnect("a", 0), problem.ClusterNotFound, `"a"`)
		agent := r.enrol(r.add("a", false))
		r.wantState("a", pending)
		want(t, r.wantConnect("a", 0), problem.ClusterOffline, "no agent has joined")

		session := r.dial(agent)
		if got := r.wantState("a", online); got.GetKubernetesVersion() != "v1.2.3" || got.GetTransport() != flotillav1.Transport_TRANSPORT_GRPC {
			t.Errorf("it shows as %v", got)
		}
		remote, err := r.Connect(t.Context(), "a")
		check(t, err)

		session.Close(context.Canceled)
		r.wantState("a", offline)
		want(t, r.wantConnect("a", 0), problem.ClusterOffline, "last seen 0s ago")
		time.Sleep(time.Minute)
		want(t, r.wantConnect("a", 0), problem.ClusterOffline, "last seen 1m0s ago")
		_, err = remote.Inspect(t.Context(), nil)
		want(t, err, problem.Unavailable, "ended")
	})
}

func TestNewestSessionWinsAndWatchersFollow(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		check(t, r.ServeLocal(t.Context(), "local", nil, ""))
		var begun, live atomic.Int32
		r.OnConnect(func(context.Context, string, module.Cluster) { panic("a faulty watcher") })
		r.OnConnect(func(ctx context.Context, _ string, _ module.Cluster) {
			begun.Add(1)
			live.Add(1)
			<-ctx.Done()
			live.Add(-1)
		})
		agent := r.enrol(r.add("a", false))
		first, second := r.dial(agent), r.dial(agent)
		want(t, first.Err(), problem.Unavailable, "newer session")
		r.wantState("a", online)
		if begun.Load() != 3 || live.Load() != 2 {
			t.Errorf("the watcher saw %d sessions, of which %d are live", begun.Load(), live.Load())
		}

		r.Close()
		if live.Load() != 0 {
			t.Error("Close left a watcher running")
		}
		synctest.Wait()
		want(t, second.Err(), problem.Unavailable, "shutting down")
	})
}

func TestRestartWaitsOnlyForClustersThatWereConnected(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		returning := r.enrol(r.add("returning", false))
		r.dial(returning)
		r.dial(r.enrol(r.add("lost", false)))
		r.dial(r.enrol(r.add("left", false))).Close(context.Canceled)
		time.Sleep(time.Minute)
		r.Close()
		stopped := time.Now()
		time.Sleep(time.Minute)

		r.open()
		want(t, r.wantConnect("left", 0), problem.ClusterOffline, "2m0s ago")
		connected := make(chan error)
		go func() { connected <- r.wantConnect("returning", 4*time.Second) }()
		time.Sleep(4 * time.Second)
		r.dial(returning)
		check(t, <-connected)
		want(t, r.wantConnect("lost", 6*time.Second), problem.ClusterOffline, "last seen")

		// The next run neither waits for it, nor takes it to have been here in this one.
		time.Sleep(time.Minute)
		r.Close()
		r.open()
		want(t, r.wantConnect("lost", 0), problem.ClusterOffline, "last seen")
		if seen := r.wantState("lost", offline).GetLastSeen().AsTime(); stopped.Sub(seen).Abs() > 3*time.Second {
			t.Errorf("last seen %s, but the server stopped at %s", seen, stopped)
		}
	})
}

func TestLastSeenSurvivesACrash(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.dial(r.enrol(r.add("a", false)))
		time.Sleep(30 * time.Minute)
		r.open() // The first registry has not recorded its session's end.
		if age := time.Since(r.wantState("a", offline).GetLastSeen().AsTime()); age > 30*time.Second {
			t.Errorf("last seen %s ago", age)
		}
	})
}

func TestLocalCluster(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.add("taken", false)
		want(t, r.ServeLocal(t.Context(), "taken", nil, ""), problem.Exists, "served by an agent")
		want(t, r.ServeLocal(t.Context(), "Not.Valid", nil, ""), problem.Invalid, "Not.Valid")
		check(t, r.ServeLocal(t.Context(), "local", nil, ""))
		r.wantState("local", online)
		want(t, r.Remove(t.Context(), "local"), problem.Conflict, "--local-cluster")
		_, err := r.Add(t.Context(), &flotillav1.AddClusterRequest{Name: "local", Reissue: true})
		want(t, err, problem.Conflict, "--local-cluster")

		// Without the flag it is offline, and can be given to an agent.
		r.Close()
		time.Sleep(time.Minute)
		r.open()
		want(t, r.wantConnect("local", 0), problem.ClusterOffline, "--local-cluster local")
		check(t, r.dial(r.enrol(r.add("local", true))).Err())
	})
}

func TestRecords(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.add("a", false)
		_, err := r.Add(t.Context(), &flotillav1.AddClusterRequest{Name: "a"})
		want(t, err, problem.Exists, "--reissue")
		_, err = r.Add(t.Context(), &flotillav1.AddClusterRequest{Name: "b", Reissue: true})
		want(t, err, problem.ClusterNotFound, `"b"`)
		_, err = r.Add(t.Context(), &flotillav1.AddClusterRequest{Name: "a.*"})
		want(t, err, problem.Invalid, "a.*")

		_, err = r.Label(t.Context(), "a", map[string]string{"old": "", "example.com/tier": "edge"}, nil)
		check(t, err)
		_, err = r.Label(t.Context(), "a", map[string]string{"new": "1"}, []string{"old", "absent"})
		check(t, err)
		_, err = r.Label(t.Context(), "a", map[string]string{"fine": "1", "bad": "a b"}, nil)
		want(t, err, problem.Invalid, "bad=a b")
		many := map[string]string{}
		for i := range 200 {
			many[fmt.Sprint("k", i)] = ""
		}
		_, err = r.Label(t.Context(), "a", many, nil)
		want(t, err, problem.Limit, "128 labels")
		if got := r.wantState("a", pending).GetLabels(); !maps.Equal(got, map[string]string{"new": "1", "example.com/tier": "edge"}) {
			t.Errorf("its labels are %v", got)
		}
	})
}
