package replicas_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// TestVersionSkew links only agents, which are far smaller than a server: one two
// minor versions ahead of this build, and one a version behind.
func TestVersionSkew(t *testing.T) {
	s := newSite(t, fleet.GRPC)
	var major, minor int
	_, err := fmt.Sscanf(fleettest.NewTool(t, fleet.Program{Path: s.agent.Command.Path}).OK("--version"), "flotilla-agent version v%d.%d", &major, &minor)
	fleettest.Check(t, err)
	replace := func(minor int) {
		s.agent.Kill()
		s.agent.Command.Path, err = testbed.BuildAs(t.Context(), "flotilla-agent", fmt.Sprintf("v%d.%d.9", major, minor))
		fleettest.Check(t, err)
	}

	replace(minor + 2)
	fleettest.Check(t, s.agent.Launch())
	fleettest.Eventually(t, func() error {
		if got := statusOf(t, replicas.CLI, s.name); got.State != "offline" || got.Refusal == "" || !strings.Contains(s.agent.LogTail(), got.Refusal) {
			return fmt.Errorf("the server shows %+v\n%s", got, s.agent.LogTail())
		}
		return nil
	})
	install := []string{"install", "app", chart(t), "--create-namespace"}
	fleettest.Mentions(t, s.at(0).OK("cluster", "list"), s.name+" is refused", "too new", "upgrade the server first")
	fleettest.Mentions(t, s.at(1).Fails(install...), "too new")
	out, _ := replicas.CLI.Run(t.Context(), "doctor")
	fleettest.Mentions(t, fmt.Sprintf("%sstatus %d", out.Stdout, out.Status), fmt.Sprintf("the agent is v%d.%d.9 in %s", major, minor+2, s.name), "upgrade the server", "status 1")

	// Its token is used up, so the next agent gets in by the identity that was kept.
	replace(max(minor-1, 0))
	fleettest.Check(t, s.agent.Start(t.Context()))
	s.at(2).OK(install...)
	if got := statusOf(t, replicas.CLI, s.name); got.Refusal != "" {
		t.Errorf("the server still shows %+v", got)
	}
}
