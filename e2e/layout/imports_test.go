// Package layout_test holds the programs to their boundaries.
package layout_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/flotilla-sh/flotilla"

func TestImports(t *testing.T) {
	helm := []string{"helm.sh"}
	sql := []string{"modernc.org/sqlite", "github.com/jackc", "github.com/lib/pq", "github.com/go-sql-driver", "github.com/mattn/go-sqlite3"}
	cloud := []string{"gocloud.dev", "cloud.google.com", "github.com/aws", "github.com/Azure/azure-sdk-for-go", "github.com/ncw/swift",
		"google.golang.org/api", "golang.org/x/oauth2/google", "github.com/AzureAD"}
	server, agent, cli := module+"/server", module+"/agent", module+"/cli"
	// Lifecycle and apply are Flotilla's own, and the rest is for tests.
	never := []string{"helm.sh/helm/v4/pkg/action", "helm.sh/helm/v4/pkg/kube", module + "/internal/testbed", module + "/e2e", agent + "/simulated"}

	for program, forbidden := range map[string][]string{
		server + "/cmd/flotilla-server": slices.Concat(never, []string{agent, cli}),
		agent + "/cmd/flotilla-agent":   slices.Concat(never, []string{server, cli}, helm, sql, cloud),
		cli + "/cmd/flotilla":           slices.Concat(never, []string{server, agent}, sql, cloud),
	} {
		t.Run(strings.TrimPrefix(program, module+"/"), func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, program)
			cmd.Stderr = t.Output()
			out, err := cmd.Output()
			if err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(string(out), "google.golang.org/grpc") {
				t.Fatalf("this can't be the whole list:\n%s", out)
			}
			for line := range strings.Lines(string(out)) {
				packages := strings.Fields(line)
				for _, imported := range packages[1:] {
					if within(imported, forbidden) && !within(packages[0], forbidden) {
						t.Errorf("%s imports %s", packages[0], imported)
					}
				}
			}
		})
	}
}

func within(pkg string, trees []string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(pkg+"/", tree+"/") })
}
