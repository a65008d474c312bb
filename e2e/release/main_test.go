// Package release_test drives the built CLI against a server, two agents and
// three real control planes, whose Pods kwok simulates.
package release_test

import (
	"os"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const storefront = "../../examples/charts/storefront"

var shared *fleet.Fleet

func TestMain(m *testing.M) {
	options := fleet.Options{Paths: fleet.Paths(), ControlPlane: testbed.Options{Workloads: true, Audit: true}}
	os.Exit(fleettest.Main(m, options, &shared))
}

// settings returns a chart of one ConfigMap, "settings", that holds .Values.value.
func settings(t *testing.T) string {
	return fleettest.Chart(t, fleettest.Files{
		"values.yaml":             "value: default\n",
		"templates/settings.yaml": fleettest.ConfigMap("settings", "{{ .Values.value | quote }}"),
	})
}

func wantSetting(t *testing.T, s *fleettest.Scope, want string) {
	t.Helper()
	if got := s.ConfigMap("settings")["value"]; got != want {
		t.Fatalf("the cluster has the setting %q, want %q", got, want)
	}
}
