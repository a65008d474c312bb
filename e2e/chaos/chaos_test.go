package chaos_test

import (
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/chaos"
)

// TestShortForm judges no time: only `make chaos` holds recovery to the bound.
func TestShortForm(t *testing.T) {
	report, err := chaos.Run(t.Context(), chaos.Options{Seed: 1, Short: true, Lanes: 4, FailFast: true, Progress: t.Output()})
	if err != nil {
		t.Fatal(err)
	}
	report.Print(t.Output())
	if len(report.Failed()) > 0 {
		t.Error("a round failed")
	}
	if struck := len(report.Struck()); 2*struck < len(report.Results) {
		t.Errorf("only %d of %d faults interrupted anything", struck, len(report.Results))
	}
}

func TestRolloutOutlivesAReplicaANATSServerAndPostgreSQL(t *testing.T) {
	report, err := chaos.RunReplicas(t.Context(), chaos.Options{Seed: 1, Progress: t.Output()}, 1)
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Failed()) > 0 || len(report.Struck()) != 1 || len(report.Results[0].Held) != 3 {
		t.Errorf("the round failed, or did not strike three running hooks: %+v", report.Results)
	}
}
