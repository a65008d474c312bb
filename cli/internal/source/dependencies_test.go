package source_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestDependencyUpdate(t *testing.T) {
	u := newUser(t)
	u.publish("db", "1.0.0", "1.1.0", "2.0.0")
	u.publish("queue", "0.1.0")
	u.helm("repo", "add", "ours", u.serve(withLogin(site())), "--username", "me", "--password", "hunter2")
	u.publish("db", "1.2.0")
	at := "oci://" + host(u.serve(newRegistry()))
	u.push(at, "cache", "5.1.0")
	u.chart("sibling", "0.3.0")
	u.chart("vendored", "0.4.0")
	u.chart("app", "1.0.0")
	u.write("app", map[string]string{
		"charts/db-1.0.0.tgz": u.read("site/db-1.0.0.tgz"),
		"Chart.yaml": u.read("app/Chart.yaml") + fmt.Sprintf(`dependencies:
- {name: db, version: ^1, repository: "@ours"}
- {name: db, version: ^1, repository: "alias:ours", alias: replica}
- {name: queue, version: 0.1.0, repository: %s}
- {name: cache, version: 5.x, repository: %s}
- {name: sibling, version: "*", repository: "file://../sibling"}
- {name: vendored, version: 0.4.0}
`, u.serve(site()), at),
	})
	archives := func(dir string) []string {
		paths, err := filepath.Glob(dir + "/charts/*.tgz")
		u.must(err)
		for i, path := range paths {
			paths[i] = filepath.Base(path)
		}
		return paths
	}
	u.refuses(problem.Chart, "--dependency-update", "app")
	u.refuses(problem.Chart, "dependency vendored: it names no repository", "app", "--dependency-update", "--plain-http")
	if got := archives("app"); !slices.Equal(got, []string{"db-1.0.0.tgz"}) {
		t.Errorf("a failed update left %q", got)
	}

	u.must(os.Rename("vendored", "app/charts/vendored"))
	u.must(os.CopyFS("twin", os.DirFS("app")))
	got := u.gives("version: 1.2.0", "app", "--dependency-update", "--plain-http")
	u.helm("dependency", "update", "twin", "--plain-http")
	if want := u.gives("", "twin"); got != want {
		t.Errorf("got\n%s\nand with Helm's update\n%s", got, want)
	}
	if got, want := archives("app"), archives("twin"); !slices.Equal(got, want) {
		t.Errorf("charts/ has %q, and with Helm %q", got, want)
	}
	lock := func(dir string) string {
		return regexp.MustCompile(`generated:.*`).ReplaceAllString(u.read(dir+"/Chart.lock"), "")
	}
	if lock("app") != lock("twin") {
		t.Errorf("the lock is\n%s\nand with Helm\n%s", lock("app"), lock("twin"))
	}

	u.publish("db", "1.3.0")
	u.agrees("version: 1.2.0", "app", "--dependency-update")
}

func TestDependenciesDoNotGetTheLogin(t *testing.T) {
	u := newUser(t)
	u.publish("db", "1.0.0")
	u.write("app", map[string]string{
		"Chart.yaml":        "apiVersion: v1\nname: app\nversion: 1.0.0\n",
		"requirements.yaml": "dependencies: [{name: db, version: 1.0.0, repository: " + u.serve(withLogin(site())) + "}]",
	})
	u.refuses(problem.Unauthenticated, "dependency db", "app", "--dependency-update", "--username", "me", "--password", "hunter2")
}
