package release_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	// Each broken chart also has a sound object, which must not be written.
	broken := func(template string) string {
		return fleettest.Chart(t, fleettest.Files{
			"templates/a-sound.yaml": fleettest.ConfigMap("sound", "x"),
			"templates/broken.yaml":  template,
		})
	}
	good, dir := settings(t), t.TempDir()
	fleettest.Files{"torn.yaml": "a: [1,\nb: }"}.Write(t, dir)
	missing, torn := filepath.Join(dir, "no-such-chart"), filepath.Join(dir, "torn.yaml")
	badTemplate := broken(fleettest.ConfigMap("broken", "{{ .Values.no.such.value }}"))
	badYAML := broken("apiVersion: v1\nkind: ConfigMap\nmetadata: [name: broken\n")
	overlapping := broken(fleettest.ConfigMap("settings", "taken"))

	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		s.Flotilla.OK("install", "resident", good)
		for _, test := range []struct {
			name       string
			args, says []string
		}{
			{"missing chart", []string{"install", "new", missing}, []string{missing}},
			{"template error", []string{"install", "new", badTemplate}, []string{"templates/broken.yaml:6"}},
			{"template error in an upgrade", []string{"upgrade", "resident", badTemplate}, []string{"templates/broken.yaml:6"}},
			{"invalid YAML", []string{"install", "new", badYAML}, []string{"templates/broken.yaml", "YAML"}},
			{"invalid values", []string{"upgrade", "resident", good, "-f", torn}, []string{torn}},
			{"invalid name", []string{"install", "Not_A_Name", good}, []string{"Not_A_Name"}},
			{"name in use", []string{"install", "resident", good}, []string{"resident", "upgrade"}},
			{"another release's object", []string{"install", "new", overlapping}, []string{"ConfigMap", "settings", "resident"}},
			{"upgrade of nothing", []string{"upgrade", "absent", good}, []string{"absent", "--install"}},
			{"uninstall of nothing", []string{"uninstall", "absent"}, []string{"absent"}},
			{"missing revision", []string{"rollback", "resident", "7"}, []string{"resident", "7"}},
		} {
			t.Run(test.name, func(t *testing.T) {
				mark, err := s.Mark()
				fleettest.Check(t, err)
				cli := fleettest.NewTool(t, s.Flotilla.Program)
				wantOneMessage(t, cli.Fails(test.args...), test.says...)

				requests, err := s.Requests(mark, "")
				fleettest.Check(t, err)
				for _, r := range requests {
					if r.Writes() && strings.Contains(r.URI, "/namespaces/"+s.Namespace) {
						t.Errorf("it wrote to the cluster: %s %s", r.Verb, r.URI)
					}
				}
				want := []listed{{"resident", s.Namespace, s.Name, "1", "deployed", "sample-0.1.0"}}
				if got := fleettest.JSON[[]listed](cli, "list"); !slices.Equal(got, want) {
					t.Errorf("list has %v, want %v", got, want)
				}
			})
		}
	})
}

func TestUnknownCluster(t *testing.T) {
	t.Parallel()
	cli := fleettest.NewTool(t, shared.CLI.With("--cluster", "atlantis"))
	for _, args := range [][]string{{"install", "shop", storefront}, {"status", "shop"}, {"list"}} {
		wantOneMessage(t, cli.Fails(args...), "atlantis", "cluster list")
	}
}

// wantOneMessage checks that a failure is said once, in a user's terms.
func wantOneMessage(t *testing.T, stderr string, parts ...string) {
	t.Helper()
	t.Log(stderr)
	fleettest.Mentions(t, stderr, parts...)
	if n := strings.Count("\n"+stderr, "\nError:"); n != 1 {
		t.Errorf("%d errors in:\n%s", n, stderr)
	}
	for _, noise := range []string{"rpc error", "goroutine ", "Usage:"} {
		if strings.Contains(stderr, noise) {
			t.Errorf("%q in:\n%s", noise, stderr)
		}
	}
}
