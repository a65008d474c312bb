package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	planChange    = flotillav1.PlanOutcome_PLAN_OUTCOME_CHANGE
	planUnchanged = flotillav1.PlanOutcome_PLAN_OUTCOME_UNCHANGED
	planUnplanned = flotillav1.PlanOutcome_PLAN_OUTCOME_UNPLANNED
	planFailed    = flotillav1.PlanOutcome_PLAN_OUTCOME_FAILED
)

type fleetPlan struct {
	ID      string      `json:"id"`
	Actor   string      `json:"actor,omitempty"`
	Created time.Time   `json:"created"`
	Expires time.Time   `json:"expires"`
	Summary PlanCounts  `json:"summary"`
	Groups  []planGroup `json:"groups"`
	Waves   []planWave  `json:"waves"`
}

// PlanCounts counts a plan's clusters. One whose releases fare differently is
// in several counts, and it is unchanged only if all of them are.
type PlanCounts struct {
	Clusters  int `json:"clusters"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Unplanned int `json:"unplanned"`
	Failed    int `json:"failed"`
	// Diffs is the number of groups with a change.
	Diffs int `json:"diffs"`
}

// CountPlan counts a plan's clusters.
func CountPlan(plan *flotillav1.Plan) (counts PlanCounts) {
	outcomes := map[string][]flotillav1.PlanOutcome{}
	for _, group := range plan.GetGroups() {
		for _, cluster := range group.GetClusters() {
			outcomes[cluster] = append(outcomes[cluster], group.GetOutcome())
		}
		if group.GetOutcome() == planChange {
			counts.Diffs++
		}
	}
	of := map[flotillav1.PlanOutcome]int{}
	for _, list := range outcomes {
		list = slices.Compact(slices.Sorted(slices.Values(list)))
		for _, outcome := range list {
			if outcome != planUnchanged || len(list) == 1 {
				of[outcome]++
			}
		}
	}
	return PlanCounts{len(outcomes), of[planChange], of[planUnchanged], of[planUnplanned], of[planFailed], counts.Diffs}
}

type planGroup struct {
	Name        string        `json:"name"`
	Namespace   string        `json:"namespace"`
	Clusters    []string      `json:"clusters"`
	Outcome     string        `json:"outcome"`
	Verb        string        `json:"verb,omitempty"`
	FromChart   string        `json:"fromChart,omitempty"`
	ToChart     string        `json:"toChart,omitempty"`
	Objects     []objectDiff  `json:"objects"`
	Hooks       []plannedHook `json:"hooks,omitempty"`
	AlsoChanges []string      `json:"alsoChanges,omitempty"`
	Warnings    []string      `json:"warnings,omitempty"`
	Error       *failure      `json:"error,omitempty"`
}

type plannedHook struct {
	Event string `json:"event"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

type planWave struct {
	Name     string   `json:"name"`
	Clusters []string `json:"clusters"`
	Parallel int32    `json:"parallel,omitempty"`
	Approval bool     `json:"approval,omitempty"`
	Soak     string   `json:"soak,omitempty"`
}

// FleetPlan prints a plan. Unless full is set, the text and the Markdown of a
// large one leave out what would bury the rest, and say so.
// The rollout is the ID of the one that has applied it, or "".
func (p *Printer) FleetPlan(plan *flotillav1.Plan, full bool, rollout string) error {
	data := fleetPlan{
		ID: plan.GetId(), Actor: plan.GetActor(), Created: p.time(plan.GetCreated()), Expires: p.time(plan.GetExpires()), Summary: CountPlan(plan),
		Groups: each(plan.GetGroups(), p.planGroup),
		Waves: each(plan.GetWaves(), func(planned *flotillav1.PlannedWave) planWave {
			wave := planned.GetWave()
			return planWave{wave.GetName(), planned.GetClusters(), cmp.Or(wave.GetParallel(), plan.GetStrategy().GetParallel()), wave.GetApproval(), present.TimeSpan(wave.GetSoak())}
		}),
	}
	return p.print(data, func(w *page) {
		sheet := p.planSheet(plan, full)
		if sheet.appliedAs = rollout; p.Format == Markdown {
			sheet.markdown(w)
		} else {
			sheet.text(w)
		}
	})
}

func (p *Printer) planGroup(g *flotillav1.PlanGroup) planGroup {
	return planGroup{
		Name: g.GetName(), Namespace: g.GetNamespace(), Clusters: g.GetClusters(), Outcome: present.Word(g.GetOutcome()), Verb: present.Word(g.GetVerb()),
		FromChart: present.ChartVersion(g.GetFromChart()), ToChart: present.ChartVersion(g.GetToChart()), Objects: each(g.GetObjects(), p.objectDiff),
		Hooks: each(g.GetHooks(), func(h *flotillav1.PlannedHook) plannedHook {
			return plannedHook{h.GetEvent(), h.GetKind(), h.GetName()}
		}),
		AlsoChanges: g.GetAlsoChanges(), Warnings: g.GetWarnings(), Error: failureOf(g.GetProblem()),
	}
}
