package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// headline follows the plan's ID.
func (s *planSheet) headline() string {
	parts := []string{present.Quantity(s.counts.Clusters, "cluster"), present.Quantity(s.counts.Diffs, "distinct diff")}
	if s.counts.Diffs == 0 {
		// Of clusters that were not compared, it can't be said that they have no changes.
		if parts = parts[:1]; s.compared() {
			parts = append(parts, "no changes")
		}
	}
	switch left := s.plan.GetExpires().AsTime().Sub(s.Now()); {
	case s.counts.Failed > 0:
		parts = append(parts, fmt.Sprintf("failed on %d", s.counts.Failed))
	case s.counts.Diffs == 0 && s.counts.Unplanned > 0:
		parts = append(parts, fmt.Sprintf("%d unplanned", s.counts.Unplanned))
	case s.counts.Diffs == 0:
	case s.appliedAs != "":
		parts = append(parts, "applied")
	case left <= 0:
		parts = append(parts, "expired")
	case s.Format == Markdown:
		// A comment is read long after it is written.
		parts = append(parts, "expires "+s.plan.GetExpires().AsTime().Format("2006-01-02 15:04 MST"))
	case left < time.Minute:
		parts = append(parts, "expires within a minute")
	default:
		parts = append(parts, "expires in "+present.TimeSpan(durationpb.New(left.Round(time.Minute))))
	}
	return strings.Join(parts, ", ")
}

func (s *planSheet) compared() bool {
	return slices.ContainsFunc(s.plan.GetGroups(), func(g *flotillav1.PlanGroup) bool { return g.GetOutcome() == planUnchanged })
}

// waves describes the rollout, if there will be one.
func (s *planSheet) waves() (lines []string) {
	if s.counts.Diffs == 0 || s.counts.Failed > 0 {
		return nil
	}
	strategy := s.plan.GetStrategy()
	var rows [][]string
	for _, planned := range s.plan.GetWaves() {
		wave := planned.GetWave()
		parts := []string{s.names(planned.GetClusters())}
		if wave.GetApproval() {
			parts = append(parts, "after approval")
		}
		if parallel := cmp.Or(wave.GetParallel(), strategy.GetParallel()); parallel > 0 && int(parallel) < len(planned.GetClusters()) {
			parts = append(parts, fmt.Sprintf("%d at a time", parallel))
		}
		if soak := present.TimeSpan(wave.GetSoak()); soak != "" {
			parts = append(parts, "soaks "+soak)
		}
		rows = append(rows, []string{wave.GetName(), present.Quantity(len(planned.GetClusters()), "cluster"), strings.Join(parts, "; ")})
	}
	lines = aligned(rows)
	if percent := strategy.GetMaxFailuresPercent(); percent > 0 {
		lines = append(lines, fmt.Sprintf("Halts once more than %d%% of the clusters have failed.", percent))
	} else if budget := strategy.GetMaxFailures(); budget > 0 {
		lines = append(lines, fmt.Sprintf("Halts after more than %s.", present.Quantity(budget, "failed cluster")))
	}
	if patience := present.TimeSpan(strategy.GetDeferFor()); patience != "" {
		lines = append(lines, "Waits up to "+patience+" for a cluster that is offline at its turn.")
	}
	return lines
}

// closing returns the last lines, with each command passed through code.
func (s *planSheet) closing(code func(string) string) (lines []string) {
	if s.folded {
		lines = append(lines, "To see all that is left out here: "+code("flotilla plan show "+s.plan.GetId()+" --full")+", or "+code("flotilla ui "+s.plan.GetId()))
	}
	if s.counts.Unplanned > 0 && s.counts.Diffs > 0 {
		lines = append(lines, "Applying this plan leaves alone what is unplanned: plan again for that.")
	}
	switch {
	case s.counts.Failed > 0:
		return append(lines, "Next: put right what failed, or leave its clusters out, and plan again.")
	case s.counts.Diffs == 0 && s.counts.Unplanned > 0:
		return append(lines, "There is nothing to apply. Plan again for what is unplanned.")
	case s.counts.Diffs == 0:
		return append(lines, "There is nothing to apply.")
	case s.appliedAs != "":
		return append(lines, "Next: "+code("flotilla rollout status "+s.appliedAs))
	case !s.plan.GetExpires().AsTime().After(s.Now()):
		return append(lines, "Next: plan again.")
	}
	return append(lines, "Next: "+code("flotilla apply "+s.plan.GetId()))
}
