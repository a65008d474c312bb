package differential_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// TestCharts takes each chart of a folder through its whole life. A file
// NAME.values.yaml beside the chart NAME is passed with -f.
func TestCharts(t *testing.T) {
	folder := cmp.Or(os.Getenv("DIFFERENTIAL_CHARTS"), "testdata")
	charts, err := filepath.Glob(filepath.Join(folder, "*", "Chart.yaml"))
	if err != nil || len(charts) == 0 {
		t.Fatalf("no folder in %s has a Chart.yaml", folder)
	}
	for _, metadata := range charts {
		chart := filepath.Dir(metadata)
		t.Run(filepath.Base(chart), func(t *testing.T) {
			p, values := newPair(t), fleet.ValuesArgs(chart)
			p.findRandomness(slices.Concat([]string{chart}, values)...)

			p.ok(slices.Concat([]string{"install", release, chart}, values)...)
			t.Logf("%s: %d objects written", p.flotilla.facts().get("history[0].chart"), len(p.written))
			p.ok(slices.Concat([]string{"upgrade", release, nextVersion(t, chart)}, values)...)
			p.want("live ConfigMap/added-by-the-upgrade .data.value", "new")
			p.ok("test", release)
			p.ok("rollback", release)
			p.want("live ConfigMap/added-by-the-upgrade .data.value", absent)
			p.ok("uninstall", release)
		})
	}
}

// nextVersion returns a copy of a chart with one more object, and with another
// version, which most charts put in every object's labels.
func nextVersion(t *testing.T, chart string) string {
	next := filepath.Join(t.TempDir(), "next")
	fleettest.Check(t, os.CopyFS(next, os.DirFS(chart)))
	metadata, err := os.ReadFile(filepath.Join(chart, "Chart.yaml"))
	fleettest.Check(t, err)
	fleettest.Files{
		"Chart.yaml":                          regexp.MustCompile(`(?m)^version:.*`).ReplaceAllString(string(metadata), "version: 999.0.0"),
		"templates/added-by-the-upgrade.yaml": fleettest.ConfigMap("added-by-the-upgrade", "new"),
	}.Write(t, next)
	return next
}
