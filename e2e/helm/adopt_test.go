package helm_test

import (
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestAdopt(t *testing.T) {
	// Client-side apply leaves the field owners and the record that Helm 3 does.
	for style, flag := range map[string]string{"Helm 4": "--server-side=true", "Helm 3": "--server-side=false"} {
		t.Run(style, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, nil)
			s.deploy(s.Helm, "one", flag, "--labels", "team=shop")
			s.deploy(s.Helm, "two", flag, "--set", "extra=yes")
			adoptAndLeave(s)
		})
	}
}

// adoptAndLeave takes a release that Helm has deployed twice to Flotilla and back.
func adoptAndLeave(s scene) {
	done := s.noWrites()
	for _, args := range [][]string{{"upgrade", "web", s.chart}, {"upgrade", "--install", "web", s.chart}, {"install", "web", s.chart}, {"uninstall", "web"}} {
		fleettest.Mentions(s.t, s.Flotilla.Fails(args...), "flotilla adopt web")
	}
	s.Flotilla.OK("adopt", "web")
	fleettest.Mentions(s.t, s.stderr("adopt", "web"), "already")
	done()

	s.wantHistories("1 superseded, 2 deployed")
	for _, args := range [][]string{{"get", "manifest", "web"}, {"get", "notes", "web"}, {"get", "values", "web", "--all", "--revision", "1", "-o", "yaml"}} {
		if got, want := s.Flotilla.OK(args...), s.Helm.OK(args...); got != want {
			s.t.Errorf("%s gives\n%s\nand Helm\n%s", args, got, want)
		}
	}
	fleettest.Mentions(s.t, s.Flotilla.OK("list", "-l", "team=shop"), "web")

	// The object and the field that Helm made are Flotilla's to remove.
	s.deploy(s.Flotilla, "three", "--force-conflicts=false")
	s.wantGone("extra")
	if data := s.ConfigMap("web"); len(data) != 1 || data["value"] != "three" {
		s.t.Errorf("the ConfigMap holds %v", data)
	}
	s.Flotilla.OK("rollback", "web", "1")
	s.wantValue("one")

	s.Flotilla.OK("eject", "web")
	s.deploy(s.Helm, "five")
	s.wantValue("five")
	s.Helm.OK("rollback", "web", "3")
	s.wantValue("three")
}

func TestAdoptAll(t *testing.T) {
	// Not parallel: without a namespace it takes every test's releases.
	a, b := newScene(t, nil), newScene(t, nil)
	a.deploy(a.Helm, "one")
	a.deploy(a.Helm, "two")
	a.Helm.OK("install", "api", a.chart)
	a.Flotilla.OK("install", "ours", a.chart)
	b.deploy(b.Helm, "one")
	doneA, doneB := a.noWrites(), b.noWrites()

	a.Flotilla.OK("adopt", "--all")
	a.wantListed(a.Flotilla, "api ours web")
	a.wantHistories("1 superseded, 2 deployed")
	b.wantListed(b.Flotilla, "")
	fleettest.Mentions(t, a.stderr("adopt", "--all"), "no release")

	fleettest.NewTool(t, shared.CLI).OK("adopt", "--all", "--cluster", b.Name)
	b.wantHistories("1 deployed")
	doneA()
	doneB()
}

func TestAdoptWhatIsNotThere(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	fleettest.Mentions(t, s.Flotilla.Fails("adopt", "web"), "Helm has no", "web")
	s.wantListed(s.Flotilla, "")
}

func TestAdoptAFailedUpgrade(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.deploy(s.Helm, "one")
	s.Helm.Fails("upgrade", "web", s.chart, "--set", "extra=yes,outcome=hang", "--wait", "--timeout", "1s")
	s.ConfigMap("extra")
	s.Flotilla.OK("adopt", "web")
	s.wantHistories("1 deployed, 2 failed")
	s.deploy(s.Flotilla, "three")
	s.wantGone("extra")
	s.wantHistories("1 superseded, 2 failed, 3 deployed")
}

func TestEject(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.deploy(s.Flotilla, "one")
	s.deploy(s.Flotilla, "two")
	done := s.noWrites()
	s.Flotilla.OK("eject", "web")
	s.wantListed(s.Flotilla, "")
	fleettest.Mentions(t, s.Flotilla.Fails("upgrade", "web", s.chart), "flotilla adopt web")
	done()

	s.Helm.OK("rollback", "web", "1")
	s.wantValue("one")
	s.wantListed(s.Flotilla, "")
	s.Flotilla.OK("adopt", "web")
	s.wantHistories("1 superseded, 2 superseded, 3 deployed")
	s.Flotilla.OK("uninstall", "web")
	s.wantGone("web")
	s.wantListed(s.Helm, "")
}

func TestEjectWritesTheRecordThatWasTurnedOff(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.deploy(s.Flotilla, "one")
	s.deploy(s.Flotilla, "two", "--helm-record=false")
	s.wantListed(s.Helm, "")
	s.Flotilla.OK("eject", "web")
	s.Helm.OK("upgrade", "web", s.chart, "--reuse-values")
	s.wantValue("two")
	s.Helm.OK("uninstall", "web")
	s.wantGone("web")
}
