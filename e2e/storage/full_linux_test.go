package storage_test

import (
	"testing"

	"golang.org/x/sys/unix"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// fillDisk has the kernel refuse all of the server's writes to files, as a full
// disk would, until the function that it returns is called. It needs no privilege.
func fillDisk(t *testing.T) (free func()) {
	t.Helper()
	pid := shared.Server.PID()
	var before unix.Rlimit
	fleettest.Check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &before))
	fleettest.Check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 0, Max: before.Max}, nil))
	free = func() {
		if shared.Server.PID() == pid {
			fleettest.Check(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &before, nil))
		}
	}
	t.Cleanup(free)
	return free
}

func TestFullDiskRefusesNewWork(t *testing.T) {
	a := newApp(t)
	a.set("one")
	free := fillDisk(t)
	for _, args := range [][]string{a.upgrade("refused"), {"uninstall", "app"}} {
		fleettest.Mentions(t, a.Flotilla.Fails(args...), "store cannot write", "disk")
	}
	fleettest.Mentions(t, fleettest.NewTool(t, shared.CLI).Fails("cluster", "add", "refused"), "store cannot write")
	a.want("one")
	a.WantHistory("app", "1 deployed")
	fleettest.Mentions(t, a.Flotilla.OK("status", "app"), "deployed")
	fleettest.Mentions(t, server(t, shared.Server.DataDir).OK("verify", backUp(t)), "No faults")

	free()
	a.set("two")
	a.WantHistory("app", "1 superseded, 2 deployed")
}

func TestFullDiskLosesNoAcceptedWork(t *testing.T) {
	for name, recovery := range map[string]func(t *testing.T, free func()){
		"space is freed":       func(_ *testing.T, free func()) { free() },
		"the server is killed": func(t *testing.T, _ func()) { fleettest.WhileDown(t, shared, func() {}) },
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.set("one")
			fleettest.Files{"templates/gate.yaml": fleettest.HeldJob("pre-upgrade")}.Write(t, a.chart)
			detach := func(args ...string) string {
				return fleettest.JSON[struct{ ID string }](a.Flotilla, append(args, "--detach")...).ID
			}
			running, waiting := detach(a.upgrade("two")...), detach(a.upgrade("three", "--no-hooks")...)
			complete := fleettest.AwaitHeldJob(t, a.Client.BatchV1().Jobs(a.Namespace))

			free := fillDisk(t)
			complete()
			// The cluster now has the revision, and the server can't write that down.
			fleettest.Eventually(t, func() error {
				_, err := a.Client.CoreV1().Secrets(a.Namespace).Get(t.Context(), "sh.helm.release.v1.app.v2", metav1.GetOptions{})
				return err
			})
			fleettest.Mentions(t, a.Flotilla.Fails(a.upgrade("refused")...), "store cannot write")
			a.want("two")

			recovery(t, free)
			a.Flotilla.OK("operation", "watch", running)
			a.Flotilla.OK("operation", "watch", waiting)
			a.want("three")
			a.WantHistory("app", "1 superseded, 2 superseded, 3 deployed")
			fleettest.Mentions(t, server(t, shared.Server.DataDir).OK("verify"), "No faults")
		})
	}
}
