package replicas_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// TestVersionSkew links a server two minor versions after this build, and an agent between them.
func TestVersionSkew(t *testing.T) {
	f, err := fleet.Start(t.Context(), fleet.Options{Dir: t.TempDir()})
	fleettest.Check(t, err)
	defer f.Stop()
	token, err := f.AddCluster(t.Context(), "edge")
	fleettest.Check(t, err)
	agent := f.Agent("edge", "--kubeconfig", kubernetes.Kubeconfig, "--namespace", "skew", "--max-retry-delay", "250ms")
	defer func() { agent.Kill() }()

	var major, minor int
	_, err = fmt.Sscanf(fleettest.NewTool(t, fleet.Program{Path: agent.Command.Path}).OK("--version"), "flotilla-agent version v%d.%d", &major, &minor)
	fleettest.Check(t, err)
	restart := func(d *fleet.Daemon, ahead int) {
		d.Kill()
		d.Command.Path, err = testbed.BuildAs(t.Context(), filepath.Base(d.Command.Path), fmt.Sprintf("v%d.%d.0", major, minor+ahead))
		fleettest.Check(t, err)
		fleettest.Check(t, d.Start(t.Context()))
	}

	restart(f.Server.Daemon, 2)
	agent.Command.Env = []string{"FLOTILLA_JOIN=" + token}
	fleettest.Check(t, agent.Launch())
	fleettest.Eventually(t, func() error {
		if got := statusOf(t, f.CLI, "edge"); got.State != "offline" || got.Refusal == "" || !strings.Contains(agent.LogTail(), got.Refusal) {
			return fmt.Errorf("the server shows %+v\n%s", got, agent.LogTail())
		}
		return nil
	})
	cli := fleettest.NewTool(t, f.CLI)
	install := []string{"install", "app", chart(t), "--cluster", "edge", "-n", "skew"}
	fleettest.Mentions(t, cli.OK("cluster", "list"), "edge is refused", "too old", "upgrade the agent")
	fleettest.Mentions(t, cli.Fails(install...), "too old", "upgrade the agent")

	// The upgraded agent needs no token: it has kept its identity.
	agent.Command.Env = nil
	restart(agent, 1)
	cli.OK(install...)
	if got := statusOf(t, f.CLI, "edge"); got.Refusal != "" {
		t.Errorf("the server still shows %+v", got)
	}
}
