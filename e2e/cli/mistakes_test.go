package cli_test

import (
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestAForgottenNamespaceIsNamed(t *testing.T) {
	t.Parallel()
	s, _ := newScene(t, nil).ownCluster()
	s.Flotilla.OK(s.deploy()...)
	forgetful := fleettest.NewTool(t, shared.CLI.With("--cluster", s.Namespace))
	for _, line := range []string{"status web", "upgrade web " + s.chart, "uninstall web", "diff web", "drift web", "suspend web"} {
		fleettest.Mentions(t, forgetful.Fails(strings.Fields(line)...), "in another namespace: -n "+s.Namespace)
	}
}

func TestARemovedClusterIsNotAskedForDrift(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	gone, _ := s.ownCluster()
	gone.Flotilla.OK(s.deploy()...)
	s.Flotilla.OK("adopt", "web")
	everywhere := fleettest.NewTool(t, shared.CLI.With("-n", s.Namespace))
	everywhere.OK("cluster", "remove", s.Namespace)
	equal(t, "the drift", everywhere.OK("drift", "web"), "No drift.\n")
}
