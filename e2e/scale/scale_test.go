package scale_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/scale"
)

// Run itself checks that each command was carried out once, in every cluster.
func TestTinyFleet(t *testing.T) {
	var report strings.Builder
	err := scale.Run(t.Context(), scale.Options{
		Dir: t.TempDir(), Stores: []string{scale.SQLite, scale.Postgres}, Agents: 12, Releases: 2, Reads: 3, Idle: time.Millisecond,
		Report: &report, Progress: t.Output(),
	})
	if err != nil {
		t.Fatal(err)
	}
	const targets = 11
	if got := strings.Count(report.String(), " met\n") + strings.Count(report.String(), " MISSED\n"); got != 2*targets {
		t.Errorf("the report judges %d targets, want %d for each store:\n%s", got, targets, &report)
	}
	if runtime.GOOS == "linux" && (strings.Contains(report.String(), "Inf") || strings.Contains(report.String(), " 0 MiB")) {
		t.Errorf("the report lacks a latency or the memory:\n%s", &report)
	}
}
