package rollout_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestOfflineCluster(t *testing.T) {
	deferring, undoing, unplanned := newWorld(t), newWorld(t), newWorld(t)
	waits, dropped := deferring.planApp(), undoing.planApp("--offline=defer")
	finished := newWorld(t)
	done := finished.steer(0, "succeeded: ready ready ready", "apply", finished.planApp().ID)

	cluster := shared.Cluster(second)
	cluster.Agent.Kill()
	revive := sync.OnceFunc(func() {
		fleettest.Check(t, cluster.Agent.Start(t.Context()))
		fleettest.Check(t, shared.AwaitOnline(t.Context()))
	})
	defer revive()
	fleettest.Check(t, shared.AwaitState(t.Context(), cluster.Name, "offline"))

	fleettest.Mentions(t, deferring.Fails("apply", waits.ID), "via-grpc", "--offline=defer")
	deferring.wantValues("- - -")
	waiting := deferring.steer(4, "running: ready deferred ready", "apply", waits.ID, "--offline=defer")
	fleettest.Mentions(t, deferring.OK("rollout", "status", waiting.ID), "via-grpc: deferred")

	undone := undoing.steer(4, "running: ready deferred ready", "apply", dropped.ID)
	undoing.steer(0, "undone: undone untouched undone", "rollout", "undo", undone.ID)
	finished.steer(4, "undoing: undone reverting undone", "rollout", "undo", done.ID)

	partial := unplanned.planApp("--offline=defer")
	unplanned.want(partial, "change local via-nats, unplanned via-grpc")
	fleettest.Mentions(t, unplanned.Exits(4, "plan", "app", chart, "--cluster=via-grpc", "--detailed-exitcode").Stdout, "1 unplanned via-grpc", "offline")

	revive()
	deferring.await(waiting.ID, "succeeded: ready ready ready")
	deferring.wantValues("default default default")
	undoing.wantValues("- - -")
	finished.await(done.ID, "undone: undone undone undone")
	finished.wantValues("- - -")
	// Being back does not get it a change that nobody has seen.
	fleettest.Mentions(t, unplanned.Exits(4, "apply", partial.ID).Stdout, "succeeded", "unplanned, and not changed: via-grpc")
	unplanned.wantValues("default - default")
}

func TestARolloutOutlivesAKilledServer(t *testing.T) {
	w := newWorld(t)
	w.install()
	var stdout, stderr strings.Builder
	apply := w.Command(t.Context(), "apply", w.plan("-f", w.holding()).ID)
	apply.Stdout, apply.Stderr = &stdout, &stderr
	fleettest.Check(t, apply.Start())
	hook := w.held(first)

	shared.Server.Kill()
	w.letGo(first)
	fleettest.Check(t, shared.Server.Start(t.Context()))
	defer func() { fleettest.Check(t, shared.AwaitOnline(t.Context())) }()
	if err := apply.Wait(); err != nil {
		t.Fatalf("%v\n%s%s", err, &stderr, &stdout)
	}
	fleettest.Mentions(t, stderr.String(), "Reconnecting")
	w.wantValues("new new new")
	w.wantHistory(first, "1 superseded, 2 deployed")
	if w.held(first) != hook {
		t.Error("the hook ran twice")
	}
}
