package transport_test

import (
	"os"
	"path/filepath"
	"regexp"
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
		"FLOTILLA_CONFIG=" + filepath.Join(shared.Server.DataDir, "admin.yaml"),
	}
	t.Cleanup(func() { agent.Kill() })
	fleettest.Check(t, agent.Start(t.Context()))
	fleettest.Mentions(t, agent.LogTail(), `"transport":"nats"`)
}

func TestEveryFlagIsDocumented(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/operations.md")
	fleettest.Check(t, err)
	objectStores, err := os.ReadFile("../../docs/object-stores.md")
	fleettest.Check(t, err)
	manual = append(manual, objectStores...)
	for _, path := range []string{shared.Server.Command.Path, shared.Agent("help").Command.Path} {
		help := fleettest.NewTool(t, fleet.Program{Path: path}).OK("--help")
		flags := regexp.MustCompile(`(?m)^ {6}(--[a-z0-9-]+)`).FindAllStringSubmatch(help, -1)
		if len(flags) == 0 {
			t.Fatalf("no flags in:\n%s", help)
		}
		for _, flag := range flags {
			if !regexp.MustCompile("`" + flag[1] + "[` ]").Match(manual) {
				t.Errorf("docs/operations.md lacks %s of %s", flag[1], filepath.Base(path))
			}
		}
	}
}
