package web

import (
	"net/url"
	"slices"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// shownTargets is how many of a wave's targets have a row, unless all are asked for.
const shownTargets = 25

func (s *site) rollouts(v *visit) (page, error) {
	list, err := s.API.Rollouts().ListRollouts(v.ctx, &flotillav1.ListRolloutsRequest{PageSize: 50, PageToken: v.Query("page")})
	return page{template: "rollouts", Title: "Rollouts", Section: "rollouts", Refresh: 5 * time.Second, Data: list}, err
}

type rollout struct {
	*flotillav1.Rollout
	Stages []stage
	// Waiting is the wave that needs approval now, if one does.
	Waiting string
}

// stage is a wave with its targets, those that need attention first.
type stage struct {
	*flotillav1.RolloutWave
	Word    string
	Targets []*flotillav1.RolloutTarget
	Omitted int
}

func (s *site) rollout(v *visit) (page, error) {
	found, err := s.API.Rollouts().GetRollout(v.ctx, &flotillav1.GetRolloutRequest{Id: v.r.PathValue("id")})
	if err != nil {
		return page{}, err
	}
	r := rollout{Rollout: found.GetRollout(), Stages: make([]stage, len(found.GetRollout().GetWaves()))}
	for _, t := range r.GetTargets() {
		r.Stages[t.GetWave()].Targets = append(r.Stages[t.GetWave()].Targets, t)
	}
	for i, wave := range r.GetWaves() {
		st := &r.Stages[i]
		st.RolloutWave, st.Word = wave, present.State(wave.GetState())
		switch {
		case r.GetState() >= flotillav1.RolloutState_ROLLOUT_STATE_UNDOING:
			st.Word = ""
		case r.Waiting == "" && st.Word == "pending" && r.GetState() == flotillav1.RolloutState_ROLLOUT_STATE_AWAITING_APPROVAL:
			r.Waiting, st.Word = wave.GetName(), "awaiting approval"
		case wave.GetFailed() > 0 && r.GetAtRest():
			st.Word = "failed"
		}
		slices.SortStableFunc(st.Targets, func(a, b *flotillav1.RolloutTarget) int { return urgency(b) - urgency(a) })
		if len(st.Targets) > shownTargets && v.Query("wave") != wave.GetName() {
			st.Omitted, st.Targets = len(st.Targets)-shownTargets, st.Targets[:shownTargets]
		}
	}
	refresh := time.Second
	if r.GetAtRest() {
		refresh = 4 * time.Second
	}
	return page{template: "rollout", Title: "Rollout " + r.GetId(), Section: "rollouts", Refresh: refresh, Data: r}, nil
}

func urgency(t *flotillav1.RolloutTarget) int {
	switch {
	case t.GetProblem() != nil:
		return 2
	case present.UnderWay(t) || t.GetState() == flotillav1.TargetState_TARGET_STATE_DEFERRED:
		return 1
	}
	return 0
}

func (s *site) steer(v *visit) (_ page, err error) {
	id, service := v.r.PathValue("id"), s.API.Rollouts()
	switch action := v.r.PathValue("action"); action {
	case "approve":
		// Naming the wave keeps a page that is out of date from approving the next.
		_, err = service.ApproveRollout(v.ctx, &flotillav1.ApproveRolloutRequest{Id: id, Wave: v.r.PostFormValue("wave")})
	case "pause":
		_, err = service.PauseRollout(v.ctx, &flotillav1.PauseRolloutRequest{Id: id})
	case "resume", "retry", "skip":
		_, err = service.ResumeRollout(v.ctx, &flotillav1.ResumeRolloutRequest{Id: id, RetryFailed: action == "retry", SkipFailed: action == "skip"})
	case "undo":
		_, err = service.UndoRollout(v.ctx, &flotillav1.UndoRolloutRequest{Id: id})
	default:
		err = errNoPage()
	}
	return page{redirect: "/rollouts/" + url.PathEscape(id)}, err
}
