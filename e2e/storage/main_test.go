// Package storage_test backs up, restores, starves and inspects the store of a
// built server, which has an agent in a real control plane.
package storage_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

var shared *fleet.Fleet

func TestMain(m *testing.M) {
	options := fleet.Options{Paths: []fleet.Path{fleet.GRPC}, ServerArgs: []string{"--lease-duration", "3s"}}
	// The server is down many times, and each would end in a pause of the agent.
	options.AgentArgs = []string{"--max-retry-delay=250ms"}
	os.Exit(fleettest.Main(m, options, &shared))
}

// server returns flotilla-server, aimed at a data directory.
func server(t *testing.T, dataDir string) fleettest.Tool {
	return fleettest.NewTool(t, fleet.Program{Path: shared.Server.Command.Path, Args: []string{"--data-dir", dataDir}})
}

func rootKey() string { return filepath.Join(shared.Server.DataDir, "root.key") }

func backUp(t *testing.T) string {
	t.Helper()
	backup := filepath.Join(t.TempDir(), "flotilla.backup")
	fleettest.Mentions(t, server(t, shared.Server.DataDir).OK("backup", backup), rootKey())
	return backup
}

func restore(t *testing.T, backup string) {
	t.Helper()
	fleettest.WhileDown(t, shared, func() { server(t, shared.Server.DataDir).OK("restore", backup, "--replace") })
}

// app is a release named "app": the ConfigMap "settings", and "extra" on request.
type app struct {
	*fleettest.Scope
	t     *testing.T
	chart string
	flags []string
}

func newApp(t *testing.T, flags ...string) *app {
	return &app{Scope: fleettest.NewScope(t, shared, fleet.GRPC), t: t, flags: flags, chart: fleettest.Chart(t, fleettest.Files{
		"templates/settings.yaml": fleettest.ConfigMap("settings", "{{ .Values.value | quote }}"),
		"templates/extra.yaml":    "{{ if .Values.extra }}\n" + fleettest.ConfigMap("extra", "x") + "{{ end }}",
	})}
}

// in returns the app for use in a subtest.
func (a app) in(t *testing.T) *app {
	scope := fleettest.NewScope(t, shared, fleet.GRPC)
	scope.Namespace, scope.Flotilla = a.Namespace, fleettest.NewTool(t, a.Flotilla.Program)
	a.t, a.Scope = t, scope
	return &a
}

// upgrade returns the arguments that install or upgrade it with a value.
func (a *app) upgrade(value string, more ...string) []string {
	return append(append([]string{"upgrade", "--install", "app", a.chart, "--set", "value=" + value}, a.flags...), more...)
}

// set installs or upgrades it, and returns what the CLI remarked.
func (a *app) set(value string, more ...string) string {
	a.t.Helper()
	out := a.Flotilla.Exits(0, a.upgrade(value, more...)...)
	a.want(value)
	return out.Stderr
}

func (a *app) want(value string) {
	a.t.Helper()
	if got := a.ConfigMap("settings")["value"]; got != value {
		a.t.Fatalf("the cluster has the value %q, want %q", got, value)
	}
}

func (a *app) has(configMap string) bool {
	return a.Objects(fleettest.ConfigMap(configMap, "x"))[0].Live != nil
}
