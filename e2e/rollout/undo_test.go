package rollout_test

import (
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestUndoReturnsEachClusterToItsOwnRevision(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.OK("install", "app", chart, "--cluster=local", "--set=value=one")
	w.OK("install", "app", chart, "--cluster=via-grpc", "--set=value=one")
	w.OK("upgrade", "app", chart, "--cluster=via-grpc", "--set=value=two")
	r := w.steer(0, "succeeded: ready ready ready", "apply", w.planApp("--set=value=new,hook=ok").ID)

	fleettest.Mentions(t, w.OK("rollout", "undo", r.ID), "3 undone", "does not undo", "Pod hook")
	w.wantValues("one two -")
	w.steer(0, "undone: undone undone undone", "rollout", "undo", r.ID)
	w.wantHistory(second, "1 superseded, 2 superseded, 3 superseded, 4 deployed")
}

func TestUndoReachesPastUndoneRolloutsAndAnUninstall(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	r := w.steer(0, "succeeded: ready ready ready", "apply", w.planApp("--set=value=old").ID)
	for range 2 {
		w.OK("rollout", "undo", w.steer(0, "succeeded: ready ready ready", "apply", w.planApp("--set=value=new").ID).ID)
	}
	w.OK("uninstall", "app", "--cluster=via-grpc")
	w.steer(0, "undone: undone undone undone", "rollout", "undo", r.ID)
	w.wantValues("- - -")
}

func TestUndoLeavesAReleaseThatHasChangedSince(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.install()
	r := w.steer(0, "succeeded: ready ready ready", "apply", w.planApp("--set=value=new").ID)
	w.OK("upgrade", "app", chart, "--cluster=via-grpc", "--set=value=hotfix")
	fleettest.Mentions(t, w.Exits(1, "rollout", "undo", r.ID).Stdout, "partly undone", "via-grpc: not undone", "has changed")
	w.wantValues("old hotfix old")
}

func TestUndoStopsWhatIsUnderWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.install()
	id := w.detach(w.plan("-f", w.holding()))
	w.held(first)
	w.wantValues("new old old")
	w.steer(0, "undone: undone untouched untouched", "rollout", "undo", id)
	w.wantValues("old old old")
}
