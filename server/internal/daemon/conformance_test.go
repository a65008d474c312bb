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
// and a real API server. The longest way leads from one replica to another, and
// from there to the agent, both times through an external NATS server.
func TestConformance(t *testing.T) {
	binary, err := testbed.Build(t.Context(), "flotilla-agent")
	check(t, err)
	kubernetes, err := testbed.Start(t.Context(), testbed.Options{})
	check(t, err)
	t.Cleanup(kubernetes.Stop)
	r := newRig(t)
	holder, other := newReplicas(t)

	for name, way := range map[string]struct {
		transport      string
		caller, holder *rig
	}{"grpc": {"grpc", r, r}, "nats": {"nats", r, r}, "relayed": {"nats", other, holder}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			agent, err := testbed.Command{Path: binary, Log: filepath.Join(t.TempDir(), "agent.log"), Args: []string{
				"--join", way.holder.add(name), "--transport", way.transport, "--kubeconfig", kubernetes.Kubeconfig, "--namespace", "agent-" + name,
				// The suite has one session, which a slow machine must not end.
				"--leader-elect-lease-duration", "10m", "--leader-elect-renew-deadline", "5m",
			}}.Start()
			check(t, err)
			defer agent.Kill()
			var remote module.Cluster
			check(t, agent.Await(t.Context(), func(ctx context.Context) (err error) {
				remote, err = way.caller.clusters.Connect(ctx, name)
				return err
			}))
			conformance.RunCaller(t, remote, kubernetes.Config)
			if conformance.Run(t, remote, kubernetes.Config); t.Failed() {
				t.Log(agent.LogTail())
			}
		})
	}
}
