package storage_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const noRecord = "--helm-record=false"

// TestRestoredServerMeetsNewerWork has its cases share one backup and one restore.
func TestRestoredServerMeetsNewerWork(t *testing.T) {
	old := func(a *app) { a.set("old") }
	newer := func(a *app) { a.set("newer", "--set", "extra=true") }
	uninstall := func(a *app) { a.Flotilla.OK("uninstall", "app") }
	nothing := func(*app) {}
	untouched := func(a *app) {
		if said := a.set("next"); strings.Contains(strings.ToLower(said), "warning") {
			a.t.Errorf("a needless warning: %s", said)
		}
		a.WantHistory("app", "1 superseded, 2 deployed")
	}
	staysUninstalled := func(a *app) {
		fleettest.Mentions(a.t, a.Flotilla.Fails("upgrade", "app", a.chart), "uninstalled")
		if a.has("settings") {
			a.t.Error("the release is back")
		}
		a.set("next")
	}
	cases := []struct {
		name                  string
		flags                 []string
		before, since, expect func(*app)
	}{
		{"untouched", nil, old, nothing, untouched},
		{"untouched, without records", []string{noRecord}, old, nothing, untouched},
		{"upgraded", nil, old, newer, func(a *app) {
			fleettest.Mentions(a.t, a.set("next"), "revision 2 was made after this server's backup")
			a.WantHistory("app", "1 superseded, 2 superseded, 3 deployed")
			if a.has("extra") {
				a.t.Error("the object that revision 2 added is orphaned")
			}
			a.Flotilla.OK("rollback", "app", "2")
			a.want("newer")
		}},
		{"upgraded, and its values reused", nil, old, newer, func(a *app) {
			a.Flotilla.OK("upgrade", "app", a.chart, "--reuse-values")
			a.want("newer")
		}},
		{"upgraded, without records", []string{noRecord}, old, newer, func(a *app) {
			a.Flotilla.OK("status", "app")
			fleettest.Mentions(a.t, a.Flotilla.Fails(a.upgrade("old")...), "changed since this server's backup", "Nothing was done")
			a.want("newer")
			a.set("old")
		}},
		{"upgraded, and its records dropped", nil, old, func(a *app) { a.set("newer", noRecord) }, func(a *app) {
			fleettest.Mentions(a.t, a.Flotilla.Fails("uninstall", "app"), "changed since this server's backup")
			a.want("newer")
			a.set("next")
		}},
		{"uninstalled", nil, old, uninstall, staysUninstalled},
		{"uninstalled, without records", []string{noRecord}, old, uninstall, staysUninstalled},
		{"installed", nil, nothing, newer, func(a *app) {
			fleettest.Mentions(a.t, a.Flotilla.Fails(a.upgrade("next")...), "adopt")
			a.want("newer")
			a.Flotilla.OK("adopt", "app")
			a.set("next")
			a.WantHistory("app", "1 superseded, 2 deployed")
		}},
		{"installed, without records", []string{noRecord}, nothing, newer, func(a *app) {
			fleettest.Mentions(a.t, a.set("next"), "has had revision 1 of this release")
		}},
		{"installed afresh", nil, old, func(a *app) { uninstall(a); newer(a) }, func(a *app) {
			fleettest.Mentions(a.t, a.Flotilla.Fails(a.upgrade("next")...), "--force")
			a.want("newer")
			a.Flotilla.OK("adopt", "app", "--force")
			a.set("next")
		}},
	}
	apps := make([]*app, len(cases))
	for i, c := range cases {
		apps[i] = newApp(t, c.flags...)
		c.before(apps[i])
	}
	backup := backUp(t)
	for i, c := range cases {
		c.since(apps[i])
	}
	restore(t, backup)
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.expect(apps[i].in(t)) })
	}
}

func TestSameBackupRestoredTwice(t *testing.T) {
	a := newApp(t)
	a.set("old")
	backup := backUp(t)
	restore(t, backup)
	a.set("first life")
	fleettest.WhileDown(t, shared, func() {
		// Nothing is left to tell the second restore of the first one's epoch.
		files, err := filepath.Glob(filepath.Join(shared.Server.DataDir, "flotilla.db*"))
		fleettest.Check(t, err)
		for _, file := range files {
			fleettest.Check(t, os.Remove(file))
		}
		server(t, shared.Server.DataDir).OK("restore", backup)
	})
	fleettest.Mentions(t, a.set("second life"), "revision 2 was made after this server's backup")
}

func TestReplacedStoreIsFencedOut(t *testing.T) {
	a, dir := newApp(t), shared.Server.DataDir
	a.set("old")
	backup, original := backUp(t), filepath.Join(t.TempDir(), "original")
	fleettest.WhileDown(t, shared, func() {
		fleettest.Check(t, os.CopyFS(original, os.DirFS(dir)))
		server(t, dir).OK("restore", backup, "--replace")
	})
	a.set("restored")
	fleettest.WhileDown(t, shared, func() {
		fleettest.Check(t, os.RemoveAll(dir))
		fleettest.Check(t, os.Rename(original, dir))
	})
	fleettest.Mentions(t, a.Flotilla.Fails(a.upgrade("stale")...), "whose store is newer", "--force")
	a.want("restored")
	a.Flotilla.OK("adopt", "app", "--force")
	a.set("taken back")
}

func TestWorkInABackupIsNotRunAgain(t *testing.T) {
	a := newApp(t)
	a.set("old")
	a.Agent.Kill()
	fleettest.Check(t, shared.AwaitState(t.Context(), a.Name, "offline"))
	operation := fleettest.JSON[struct{ ID string }](a.Flotilla, a.upgrade("deferred", "--offline=defer", "--detach")...)
	backup := backUp(t)
	fleettest.Check(t, a.Agent.Start(t.Context()))
	a.Flotilla.OK("operation", "watch", operation.ID)
	a.set("newer")

	restore(t, backup)
	fleettest.Mentions(t, a.Flotilla.Fails("operation", "watch", operation.ID), "restored from a backup", "not run again")
	a.want("newer")
	a.set("next")
	a.WantHistory("app", "1 superseded, 2 superseded, 3 superseded, 4 deployed")
}

func TestClusterAddedAfterTheBackupJoinsAgain(t *testing.T) {
	const name = "late"
	backup := backUp(t)
	var agent *fleet.Daemon
	join := func() {
		token, err := shared.AddCluster(t.Context(), name)
		fleettest.Check(t, err)
		agent = shared.Agent(name, "--join", token, "--kubeconfig", shared.Clusters[0].Kubeconfig, "--namespace", name)
		fleettest.Launch(t, agent)
		fleettest.Check(t, shared.AwaitState(t.Context(), name, "online"))
	}
	join()
	restore(t, backup)
	agent.Kill()
	join()
}
