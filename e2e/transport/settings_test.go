package transport_test

import (
	"path/filepath"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestSettingsComeFromFlagsThenVariablesThenTheFile(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t, fleet.NATS), t.TempDir()
	fleettest.Files{"agent.yaml": "join: overridden\r\ntransport: nats\r\nlog-format: json\r\n"}.Write(t, dir)
	agent := shared.Agent(s.name, "--namespace", s.name, "--kubeconfig", shared.Cluster(fleet.Local).Kubeconfig)
	agent.Command.Env = []string{
		"FLOTILLA_AGENT_CONFIG=" + filepath.Join(dir, "agent.yaml"), "FLOTILLA_JOIN=" + s.token, "FLOTILLA_NAMESPACE=Overridden",
		// As in an administrator's shell. Neither is meant for the agent.
		"FLOTILLA_VERSION=1.2.3",
		"FLOTILLA_CONFIG=" + shared.Server.AdminFile(),
	}
	t.Cleanup(func() { agent.Kill() })
	fleettest.Check(t, agent.Start(t.Context()))
	fleettest.Mentions(t, agent.LogTail(), `"transport":"nats"`)
}
