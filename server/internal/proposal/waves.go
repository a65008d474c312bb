package proposal

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	maxWaves    = 100
	maxWaveName = 63
)

func checkStrategy(strategy *flotillav1.Strategy, f fleet) error {
	switch {
	case len(strategy.GetWaves()) > maxWaves:
		return problem.New(problem.Limit, "the plan is over the limit of %d waves", maxWaves)
	case min(strategy.GetParallel(), strategy.GetMaxFailures(), strategy.GetMaxFailuresPercent()) < 0, strategy.GetDeferFor().AsDuration() < 0:
		return problem.New(problem.Invalid, "a rollout's parallelism, failure budget and time to defer must not be negative")
	case strategy.GetMaxFailuresPercent() > 100:
		return problem.New(problem.Invalid, "the failure budget must not be over 100%%")
	}
	var names []string
	for i, wave := range strategy.GetWaves() {
		name := waveName(wave, i)
		matching, err := f.choose(&flotillav1.Targets{Selector: wave.GetSelector()})
		switch {
		case len(name) > maxWaveName:
			return problem.New(problem.Limit, "the name of wave %d is over the limit of %d bytes", i+1, maxWaveName)
		case err != nil:
			return fmt.Errorf("wave %s: %w", name, err)
		// Were it only empty, the next wave would be the canary.
		case len(matching) == 0 && wave.GetSelector() != "":
			return problem.New(problem.ClusterNotFound, "wave %s: the selector %q matches no cluster", name, wave.GetSelector())
		case slices.Contains(names, name):
			return problem.New(problem.Invalid, "two waves are named %s", name)
		case min(wave.GetCount(), wave.GetPercent(), wave.GetParallel()) < 0, wave.GetSoak().AsDuration() < 0, wave.GetPercent() > 100:
			return problem.New(problem.Invalid, "wave %s: its count, percentage, parallelism and soak must not be negative, nor its percentage over 100", name)
		}
		names = append(names, name)
	}
	return nil
}

func waveName(wave *flotillav1.Wave, position int) string {
	return cmp.Or(wave.GetName(), fmt.Sprintf("wave-%d", position+1))
}

// assign shares out the clusters, which are sorted, among the strategy's waves.
// A wave that gets none is left out, and hands its need for approval to the next.
// If it selects unplanned clusters, the next needs approval too: it has lost its canary.
func assign(strategy *flotillav1.Strategy, f fleet, clusters, unplanned []string) []*flotillav1.PlannedWave {
	rest := &flotillav1.Wave{Name: "rest"}
	if len(strategy.GetWaves()) == 0 {
		rest.Name = "all"
	}
	var waves []*flotillav1.PlannedWave
	taken := map[string]bool{}
	approval := false
	for i, wave := range append(slices.Clone(strategy.GetWaves()), rest) {
		room := cmp.Or(int(wave.GetCount()), len(clusters))
		if percent := int(wave.GetPercent()); percent > 0 {
			room = min(room, (len(clusters)*percent+99)/100)
		}
		planned := &flotillav1.PlannedWave{Wave: proto.CloneOf(wave)}
		// checkStrategy has parsed the selector.
		matching, _ := f.choose(&flotillav1.Targets{Clusters: clusters, Selector: wave.GetSelector()})
		for _, cluster := range matching {
			if !taken[cluster] && len(planned.GetClusters()) < room {
				taken[cluster], planned.Clusters = true, append(planned.Clusters, cluster)
			}
		}
		if approval = approval || wave.GetApproval(); len(planned.GetClusters()) > 0 {
			planned.Wave.Name, planned.Wave.Approval, approval = waveName(wave, i), approval, false
			waves = append(waves, planned)
		} else if wave.GetSelector() != "" && len(unplanned) > 0 {
			missed, _ := f.choose(&flotillav1.Targets{Clusters: unplanned, Selector: wave.GetSelector()})
			approval = approval || len(missed) > 0
		}
	}
	return waves
}
