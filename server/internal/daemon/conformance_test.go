package daemon

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/conformance"
)

// TestConformance runs the module's suite through each carrier, the built agent
// and a real API server.
func TestConformance(t *testing.T) {
	binary, err := testbed.Build(t.Context(), "flotilla-agent")
	check(t, err)
	kubernetes, err := testbed.Start(t.Context(), testbed.Options{})
	check(t, err)
	t.Cleanup(kubernetes.Stop)
	r := newRig(t)

	for _, transport := range []string{"grpc", "nats"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			agent, err := testbed.Command{Path: binary, Log: filepath.Join(t.TempDir(), "agent.log"), Args: []string{
				"--join", r.add(transport), "--transport", transport, "--kubeconfig", kubernetes.Kubeconfig, "--namespace", "agent-" + transport,
				// The suite has one session, which a slow machine must not end.
				"--leader-elect-lease-duration", "10m", "--leader-elect-renew-deadline", "5m",
			}}.Start()
			check(t, err)
			defer agent.Kill()
			var remote module.Cluster
			check(t, agent.Await(t.Context(), func(ctx context.Context) (err error) {
				remote, err = r.clusters.Connect(ctx, transport)
				return err
			}))
			if conformance.Run(t, remote, kubernetes.Config); t.Failed() {
				t.Log(agent.LogTail())
			}
		})
	}
}
