package command

import (
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func TestLikelyMistakesNameTheWay(t *testing.T) {
	isolate(t)
	t.Setenv("FLOTILLA_SERVER", testbed.FreeAddr())
	for line, text := range map[string]string{
		"repo add a b --force-update":  "use helm repo",
		"help instal":                  `unknown command "instal"`,
		"apply -f fleet.yaml":          "fleet files go to flotilla plan",
		"plan fleet.yaml":              "flotilla plan -f fleet.yaml",
		"apply fleet.yaml":             `the ID of a plan (p-…), not "fleet.yaml"`,
		"apply r-k3xq7ab2mf":           "not that of a rollout",
		"rollout undo p-k3xq7ab2mf":    "not that of a plan: see flotilla rollout list",
		"operation watch r-k3xq7ab2mf": "the ID of an operation",
		"rollback r-k3xq7ab2mf":        "flotilla rollout undo r-k3xq7ab2mf",
		"resume r-k3xq7ab2mf":          "flotilla rollout resume r-k3xq7ab2mf",
		"plan web chart --ttl 1w":      "such as 90m, 12h or 30d",
	} {
		refuses(t, text, strings.Fields(line)...)
	}
	refuses(t, `not ""`, "apply", "")
}

func TestHelpNamesRareFlagsAndTheRootExplainsThem(t *testing.T) {
	isolate(t)
	const rare = "URL of the OTLP/HTTP collector"
	if help := ok(t, "cluster", "list", "--help"); strings.Contains(help, rare) || !strings.Contains(help, "--trace-endpoint") || !strings.Contains(help, "choose clusters by label") {
		t.Errorf("a command's help is\n%s", help)
	}
	if help := ok(t, "--help"); !strings.Contains(help, rare) {
		t.Errorf("the root's help is\n%s", help)
	}
	if got := ok(t, "--version"); !strings.HasSuffix(got, ok(t, "version", "--short")) {
		t.Errorf("--version gives %q", got)
	}
}
