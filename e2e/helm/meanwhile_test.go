package helm_test

import (
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// story is something done with Helm to a release at revision 2, and what
// Flotilla then makes of it.
type story struct {
	helm    func(scene)
	history string
	then    func(scene)
}

func stories() map[string]story {
	staysUninstalled := func(s scene) {
		s.Flotilla.Fails("upgrade", "web", s.chart)
		s.wantGone("web")
		s.deploy(s.Flotilla, "anew")
		s.wantValue("anew")
	}
	return map[string]story{
		"upgrade": {
			helm:    func(s scene) { s.deploy(s.Helm, "hotfix", "--set", "extra=yes") },
			history: "1 superseded, 2 superseded, 3 deployed",
			then: func(s scene) {
				s.Flotilla.OK("upgrade", "web", s.chart, "--reuse-values", "--set", "extra=")
				s.wantValue("hotfix")
				s.wantGone("extra")
				s.wantHistories("1 superseded, 2 superseded, 3 superseded, 4 deployed")
			},
		},
		"rollback": {
			helm:    func(s scene) { s.Helm.OK("rollback", "web") },
			history: "1 superseded, 2 superseded, 3 deployed",
			then: func(s scene) {
				s.wantValue("one")
				// This equals what Flotilla last applied, and must not be skipped for that.
				s.deploy(s.Flotilla, "two")
				s.wantValue("two")
			},
		},
		"uninstall": {
			helm:    func(s scene) { s.Helm.OK("uninstall", "web") },
			history: "1 superseded, 2 uninstalled",
			then:    staysUninstalled,
		},
		"uninstall with history": {
			helm:    func(s scene) { s.Helm.OK("uninstall", "web", "--keep-history") },
			history: "1 superseded, 2 uninstalled",
			then:    staysUninstalled,
		},
	}
}

func TestHelmWorksWithTheServerDown(t *testing.T) {
	all, scenes := stories(), map[string]scene{}
	clash := newScene(t, nil)
	clash.deploy(clash.Flotilla, "one")
	for name := range all {
		s := newScene(t, nil)
		s.deploy(s.Flotilla, "one")
		s.deploy(s.Flotilla, "two")
		scenes[name] = s
	}

	var checks []func()
	fleettest.WhileDown(t, shared, func() {
		for name, s := range scenes {
			s.wantListed(s.Helm, "web")
			all[name].helm(s)
			checks = append(checks, s.noWrites())
		}
		clash.Helm.OK("uninstall", "web")
		clash.deploy(clash.Helm, "theirs")
	})
	// No command prompts this.
	for name, s := range scenes {
		s.awaitHistory(all[name].history)
	}
	for _, check := range checks {
		check()
	}
	for name, s := range scenes {
		t.Log("after Helm's", name)
		all[name].then(s)
	}
	resolveClash(clash)
}

// resolveClash is given a release of which each tool has its own revision 1.
func resolveClash(s scene) {
	done := s.noWrites()
	for _, args := range [][]string{{"upgrade", "web", s.chart}, {"uninstall", "web"}, {"adopt", "web"}} {
		fleettest.Mentions(s.t, s.Flotilla.Fails(args...), "revision 1", "adopt web", "--force")
	}
	fleettest.Mentions(s.t, s.stderr("status", "web"), "revision 1", "--force")
	s.Flotilla.OK("adopt", "web", "--force")
	done()
	s.Flotilla.OK("upgrade", "web", s.chart, "--reuse-values")
	s.wantValue("theirs")
	s.wantHistories("1 superseded, 2 deployed")
}

func TestHelmIsNoticedWithTheServerUp(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.deploy(s.Flotilla, "one")
	s.deploy(s.Helm, "hotfix")
	s.awaitHistory("1 superseded, 2 deployed")
	// The next command may well replace Helm's work, but not in silence.
	fleettest.Mentions(t, s.stderr("upgrade", "web", s.chart, "--set", "value=three"), "revision 2 was made with Helm")
	s.Helm.OK("uninstall", "web")
	s.awaitHistory("1 superseded, 2 superseded, 3 uninstalled")
}
