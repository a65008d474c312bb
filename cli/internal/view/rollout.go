package view

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type rollout struct {
	ID            string          `json:"id"`
	Plan          string          `json:"plan"`
	State         string          `json:"state"`
	AtRest        bool            `json:"atRest"`
	Actor         string          `json:"actor,omitempty"`
	Started       time.Time       `json:"started"`
	Updated       time.Time       `json:"updated"`
	Releases      []string        `json:"releases"`
	FailureBudget int32           `json:"failureBudget"`
	Waves         []rolloutWave   `json:"waves"`
	Targets       []rolloutTarget `json:"targets,omitempty"`
	Unplanned     []string        `json:"unplanned,omitempty"`
}

type rolloutWave struct {
	Name       string    `json:"name"`
	State      string    `json:"state"`
	Soak       string    `json:"soak,omitempty"`
	SoakEnds   time.Time `json:"soakEnds,omitzero"`
	Approval   bool      `json:"approval,omitempty"`
	ApprovedBy string    `json:"approvedBy,omitempty"`
	Clusters   int32     `json:"clusters"`
	Ready      int32     `json:"ready"`
	Failed     int32     `json:"failed"`
	Deferred   int32     `json:"deferred"`
	Untouched  int32     `json:"untouched"`
	Undone     int32     `json:"undone"`
}

type rolloutTarget struct {
	releaseRef
	Wave             string   `json:"wave"`
	State            string   `json:"state"`
	PreviousRevision int32    `json:"previousRevision,omitempty"`
	Revision         int32    `json:"revision,omitempty"`
	Operation        string   `json:"operation,omitempty"`
	Attempts         int32    `json:"attempts"`
	WaitingFor       string   `json:"waitingFor,omitempty"`
	Reverted         bool     `json:"reverted,omitempty"`
	Remains          []string `json:"remains,omitempty"`
	Error            *failure `json:"error,omitempty"`
}

func (p *Printer) rollout(r *flotillav1.Rollout) rollout {
	return rollout{
		ID: r.GetId(), Plan: r.GetPlanId(), State: stateName(r.GetState()), AtRest: r.GetAtRest(), Actor: r.GetActor(),
		Started: p.time(r.GetStarted()), Updated: p.time(r.GetUpdated()), Releases: r.GetReleases(), FailureBudget: r.GetFailureBudget(), Unplanned: r.GetUnplanned(),
		Waves: each(r.GetWaves(), func(w *flotillav1.RolloutWave) rolloutWave {
			return rolloutWave{
				w.GetName(), stateName(w.GetState()), present.TimeSpan(w.GetSoak()), p.time(w.GetSoakEnds()), w.GetNeedsApproval(), w.GetApprovedBy(),
				w.GetClusters(), w.GetReady(), w.GetFailed(), w.GetDeferred(), w.GetUntouched(), w.GetUndone(),
			}
		}),
		Targets: each(r.GetTargets(), func(t *flotillav1.RolloutTarget) rolloutTarget {
			return rolloutTarget{
				releaseRefOf(t.GetRelease()), r.GetWaves()[t.GetWave()].GetName(), stateName(t.GetState()), t.GetPreviousRevision(), t.GetRevision(),
				t.GetOperationId(), t.GetAttempts(), t.GetWaitingFor(), t.GetReverted(), t.GetRemains(), failureOf(t.GetProblem()),
			}
		}),
	}
}

// stateName is present.Word for an enum whose values have several, such as "awaiting-approval".
func stateName(value protoreflect.Enum) string {
	descriptor := value.Descriptor().Values().ByNumber(value.Number())
	if descriptor == nil {
		return "unknown"
	}
	_, name, _ := strings.Cut(string(descriptor.Name()), "_STATE_")
	return strings.ToLower(strings.ReplaceAll(name, "_", "-"))
}

// Rollouts prints a list of rollouts.
func (p *Printer) Rollouts(rollouts []*flotillav1.Rollout) error {
	list := each(rollouts, p.rollout)
	return p.print(list, func(w *page) {
		p.table(w, true, []string{"ID", "STATE", "READY", "FAILED", "RELEASES", "ACTOR", "STARTED"}, each(list, func(r rollout) []string {
			var all rolloutWave
			for _, wave := range r.Waves {
				all.Clusters, all.Ready, all.Failed = all.Clusters+wave.Clusters, all.Ready+wave.Ready, all.Failed+wave.Failed
			}
			return []string{r.ID, r.State, fmt.Sprintf("%d/%d", all.Ready, all.Clusters), fmt.Sprint(all.Failed), Abridge(r.Releases, 2), r.Actor, p.ago(r.Started)}
		}))
	})
}

// DetachedRollout prints a rollout that goes on: as text, only its ID.
func (p *Printer) DetachedRollout(r *flotillav1.Rollout) error {
	return p.print(p.rollout(r), func(w *page) { w.line("%s", r.GetId()) })
}

// Rollout prints how far a rollout has come, and what to do next. The text
// names only the clusters that need attention, and of those a few, unless full is set.
func (p *Printer) Rollout(r *flotillav1.Rollout, full bool) error {
	return p.print(p.rollout(r), func(w *page) {
		p.styled(w, "", styledLine{bold, RolloutHeadline(r)})
		folded := false
		for i, line := range waveLines(r, p.Now()) {
			p.styled(w, "", line)
			lines := targetLines(r, int32(i), full)
			if !full && len(lines) > shownTargets {
				lines, folded = append(lines[:shownTargets], "…"), true
			}
			for _, line := range lines {
				w.line("  %s", strings.ReplaceAll(line, "\n", "\n    "))
			}
		}
		if unplanned := r.GetUnplanned(); len(unplanned) > 0 {
			p.styled(w, "", styledLine{yellow, "Left unplanned, and not changed: " + Abridge(unplanned, shownNames)})
		}
		if remains := remainsLines(r); len(remains) > 0 {
			if !full && len(remains) > shownTargets {
				remains, folded = append(remains[:shownTargets], "…"), true
			}
			p.styled(w, "", styledLine{yellow, "What going back does not undo:"})
			w.line("  %s", strings.Join(each(remains, oneLine), "\n  "))
		}
		if folded {
			w.line("To see every cluster: flotilla rollout status %s --full", r.GetId())
		}
		if next := RolloutNext(r); next != "" {
			w.line("%s", next)
		}
	})
}
