package helm_test

import (
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestRecordsFollowTheHistory(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.deploy(s.Flotilla, "one")
	s.deploy(s.Flotilla, "two")
	s.Flotilla.Fails("upgrade", "web", s.chart, "--set", "outcome=hang", "--wait", "--timeout", "1s", "--history-max", "2")
	s.wantHistories("2 deployed, 3 failed")
	s.Flotilla.OK("test", "web")
	s.wantHistories("2 deployed, 3 failed")
	s.Flotilla.OK("uninstall", "web", "--keep-history")
	s.wantHistories("2 superseded, 3 uninstalled")
	s.Flotilla.OK("rollback", "web", "2")
	s.wantValue("two")
	s.wantHistories("2 superseded, 3 uninstalled, 4 deployed")
	s.Flotilla.OK("uninstall", "web")
	s.wantListed(s.Helm, "")
}

func TestTooLargeForHelm(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.deploy(s.Flotilla, "one")
	noise := fleettest.Noise(1500 << 10)
	large := newScene(t, fleettest.Files{"noise.txt": noise}).chart

	fleettest.Mentions(t, s.stderr("upgrade", "web", large, "--set", "value=two"), "too large", "1 MiB")
	s.wantValue("two")
	// With the older record left, Helm would take revision 1 for the present.
	s.wantListed(s.Helm, "")
	fleettest.Mentions(t, s.Flotilla.Fails("eject", "web"), "too large")
	s.WantHistory("web", "1 superseded, 2 deployed")

	s.deploy(s.Flotilla, "three")
	s.deploy(s.Helm, "four")
	s.awaitHistory("1 superseded, 2 superseded, 3 superseded, 4 deployed")
}
