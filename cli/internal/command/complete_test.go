package command

import (
	"slices"
	"strings"
	"testing"
)

func TestCompletionOffersFilesOnlyWhereOneFits(t *testing.T) {
	isolate(t)
	const files, noFiles = ":0", ":4"
	for line, want := range map[string][]string{
		"plan -o":                 {"table", "json", "yaml", "markdown", noFiles},
		"list -o":                 {"table", "json", "yaml", noFiles},
		"plan --cluster-selector": {noFiles},
		"upgrade --timeout":       {noFiles},
		"rollout list":            {noFiles},
		"plan -f":                 {files},
		"upgrade web --wait":      {files},
		"upgrade web --atomic":    {files},
		"list --config":           {files},
	} {
		if got := strings.Fields(ok(t, strings.Split("__complete "+line+" ", " ")...)); !slices.Equal(got, want) {
			t.Errorf("flotilla %s <Tab> gives %q, want %q", line, got, want)
		}
	}
}
