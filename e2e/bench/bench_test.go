package bench_test

import (
	"strings"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/bench"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// Run itself checks that each tool did its work. No time is judged here.
func TestOneRoundOfASmallChart(t *testing.T) {
	t.Chdir("../..")
	chart, err := bench.ParseChart("e2e/testdata/charts/small:greeting=changed", "")
	fleettest.Check(t, err)
	var report strings.Builder
	fleettest.Check(t, bench.Run(t.Context(), bench.Options{
		Scenarios: []string{"loopback"}, Charts: []bench.Chart{chart}, NoGenerated: true, Via: fleet.GRPC,
		Runs: 1, HelmRuns: 1, Releases: 1, RoundTrip: time.Millisecond,
		Dir: t.TempDir(), Report: &report, Progress: t.Output(),
	}))
	fleettest.Mentions(t, report.String(), "small, 3 objects", "the floor", "requests to upgrade small")
	const targets = 4
	if got := strings.Count(report.String(), " met\n") + strings.Count(report.String(), " MISSED\n"); got != targets {
		t.Errorf("the report judges %d targets, want %d:\n%s", got, targets, &report)
	}
}
