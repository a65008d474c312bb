// Package observe_test watches a server, two agents and three real control planes
// as an operator would: by metrics, traces, logs, Events and webhooks.
package observe_test

import (
	"context"
	"net/http/httptest"
	"os"
	"slices"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// password is a value of every release, and must be nowhere else.
const password = "open-sesame-4711"

var (
	shared       *fleet.Fleet
	spans        collector
	hooks        receiver
	collectorURL string
)

func TestMain(m *testing.M) {
	os.Exit(func() int {
		collecting, receiving := httptest.NewServer(&spans), httptest.NewServer(&hooks)
		defer collecting.Close()
		defer receiving.Close()
		collectorURL = collecting.URL
		// These fail only for a malformed name.
		_ = os.Setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
		_ = os.Setenv("OTEL_TRACES_SAMPLER", "parentbased_always_on")
		both := []string{"--trace", "--trace-endpoint", collectorURL, "--log-level=debug", "--log-format=json", "--drift-interval=300ms", "--max-retry-delay=250ms"}
		return fleettest.Main(m, fleet.Options{
			Paths: fleet.Paths(), AgentArgs: both,
			ServerArgs: slices.Concat(both, []string{"--events-addr", receiving.URL, "--events-secret", webhookSecret, "--events-offline-after=1s"}),
		}, &shared)
	}())
}

// chart has the ConfigMaps "settings" and "fixed", and a Secret. With the value
// "broken", Kubernetes refuses the first with a message that quotes the password.
func chart(t *testing.T) string {
	return fleettest.Chart(t, fleettest.Files{
		"values.yaml": "value: default\npassword: " + password + "\n",
		"templates/settings.yaml": fleettest.ConfigMap("settings", "{{ .Values.value | quote }}") +
			"{{ if eq .Values.value `broken` }}  'bad key {{ .Values.password }}': x{{ end }}\n",
		"templates/fixed.yaml":  fleettest.ConfigMap("fixed", "fixed"),
		"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  password: {{ .Values.password }}\n",
	})
}

func daemonOf(c *fleet.Cluster) *fleet.Daemon {
	if c.Agent != nil {
		return c.Agent
	}
	return shared.Server.Daemon
}

// restartWith gives a daemon more flags until the test ends.
func restartWith(t *testing.T, d *fleet.Daemon, flags ...string) {
	t.Helper()
	restart := func(args []string) {
		d.Kill()
		d.Command.Args = args
		// The test's own context has ended when its cleanups run.
		fleettest.Check(t, d.Start(context.WithoutCancel(t.Context())))
		fleettest.Check(t, shared.AwaitOnline(context.WithoutCancel(t.Context())))
	}
	before := d.Command.Args
	t.Cleanup(func() { restart(before) })
	restart(slices.Concat(before, flags))
}
