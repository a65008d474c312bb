package source_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/cli/internal/source"
	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestDirectoryRendersAsWithHelm(t *testing.T) {
	u := newUser(t)
	u.chart("app", "1.0.0")
	u.chart("sub", "2.0.0")
	u.chart("packed", "3.0.0")
	u.helm("package", "packed", "--destination", "app/charts")
	u.write("shared", map[string]string{"a.txt": "a", "b.bak": "b"})
	u.write("sub", map[string]string{".helmignore": "*.txt\n", "kept.txt": "only the top chart's rules count"})
	u.write("app", map[string]string{
		".helmignore":              "\ufeff# comment\r\n*.bak\r\nsecret/\r\n/top.md\r\n",
		"values.yaml":              "\ufeffsize: 1000000\n",
		"bom.txt":                  "\ufeff\ufefftwo marks",
		"empty":                    "",
		"secret/key":               "ignored",
		"top.md":                   "ignored",
		"docs/top.md":              "kept",
		"templates/.show.yaml.swp": "{{ ignored",
		"charts/_draft/Chart.yaml": "not: [a chart",
		"naïve name/" + strings.Repeat("long", 50): "kept",
	})
	for link, target := range map[string]string{"app/linked": "../shared", "app/again.txt": "bom.txt", "app/charts/sub": "../../sub", "alias": "app"} {
		u.must(os.Symlink(target, link))
	}
	u.agrees("linked/a.txt", "app")
	if said := u.stderr.String(); !strings.Contains(said, `"linked"`) || strings.Contains(said, "again.txt") {
		t.Errorf("only links that leave the chart should be named: %s", said)
	}
	u.agrees("linked/a.txt", "alias")
	u.helm("package", "app")
	u.agrees("version: 3.0.0", "app-1.0.0.tgz")
	if got := u.load("app-1.0.0.tgz"); string(got.Archive) != u.read("app-1.0.0.tgz") || got.Name != "app" {
		t.Errorf("the archive of %q was changed", got.Name)
	}
	u.must(os.Symlink("someone@host.123", "app/templates/.#show.yaml"))
	t.Chdir("app")
	u.gives("linked/a.txt", ".")
}

func TestDigestDependsOnContentAlone(t *testing.T) {
	u := newUser(t)
	u.chart("app", "1.0.0")
	u.write("app", map[string]string{".helmignore": "*.log\n"})
	first := u.load("app").Digest

	u.must(os.Rename("app", "elsewhere"))
	u.must(os.Chtimes("elsewhere/Chart.yaml", time.Unix(1, 0), time.Unix(1, 0)))
	u.must(os.Chmod("elsewhere/Chart.yaml", 0o600))
	u.must(os.Mkdir("elsewhere/empty", 0o700))
	u.write("elsewhere", map[string]string{"build.log": "ignored"})
	if got := u.load("elsewhere").Digest; got != first {
		t.Errorf("the digest went from %s to %s", first, got)
	}
	u.write("elsewhere", map[string]string{"Chart.yaml": u.read("elsewhere/Chart.yaml") + "deprecated: true\n"})
	if got := u.load("elsewhere"); got.Digest == first || !got.Deprecated || got.Name != "app" {
		t.Errorf("after a change: %s %q deprecated=%v", got.Digest, got.Name, got.Deprecated)
	}
}

func TestBadChartsAreExplained(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{"loop", "dangling", "pipe", "large", "stars", "app"} {
		u.chart(name, "1.0.0")
	}
	u.helm("package", "app")
	u.write(".", map[string]string{
		"plain/readme": "", "values.yaml": "a: 1\n", "large/disk.img": "", "large.tgz": "", "stars/.helmignore": "**/x",
		"unnamed/Chart.yaml": "version: 1.0.0\n", "broken/Chart.yaml": "name: [\n", "cut.tgz": u.read("app-1.0.0.tgz")[:120],
	})
	u.must(os.Symlink("..", "loop/templates/up"))
	u.must(os.Symlink("gone", "dangling/link"))
	u.must(syscall.Mkfifo("pipe/fifo", 0o600))
	u.must(os.Truncate("large/disk.img", 1<<36))
	u.must(os.Truncate("large.tgz", 1<<36))

	u.refuses(problem.NotFound, "chart ./missing: path not found", "./missing")
	u.refuses(problem.NotFound, "REPOSITORY/NAME", "missing")
	u.refuses(problem.NotFound, `path not found, and Helm has no repository named "charts"`, "charts/missing")
	u.refuses(problem.Chart, "Chart.yaml file is missing", "plain")
	u.refuses(problem.Chart, "not a gzipped archive", "values.yaml")
	u.refuses(problem.Chart, "damaged archive", "cut.tgz")
	u.refuses(problem.Chart, "name is required", "unnamed")
	u.refuses(problem.Chart, "cannot load Chart.yaml", "broken")
	u.refuses(problem.Chart, "loop at templates/up", "loop")
	u.refuses(problem.Chart, "link cannot be followed", "dangling")
	u.refuses(problem.Chart, "fifo is not a regular file", "pipe")
	u.refuses(problem.Chart, ".helmignore: double-star", "stars")
	u.refuses(problem.Limit, "limit of 128 MiB at disk.img", "large")
	u.refuses(problem.Limit, "limit of 100 MiB", "large.tgz")
	u.refuses(problem.Invalid, "no installed Helm plugin downloads s3://", "s3://bucket/app.tgz")
}

func TestTooManyFiles(t *testing.T) {
	u := newUser(t)
	u.chart("app", "1.0.0")
	for i := range chart.MaxFiles/200 + 1 {
		u.must(os.Symlink("../many", fmt.Sprint("app/", i)))
	}
	for i := range 200 {
		u.write("many", map[string]string{fmt.Sprint(i): ""})
	}
	u.refuses(problem.Limit, "limit of 20000 files", "app")
}

func BenchmarkLoadDirectory(b *testing.B) {
	for b.Loop() {
		if _, err := source.Load(b.Context(), "../../../examples/charts/storefront", source.ChartOptions{}, source.HelmOptions{}, io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
