package web

import (
	"net/url"
	"strings"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (*site) findPlan(v *visit) (page, error) {
	if v.Query("id") == "" {
		return page{redirect: "/rollouts"}, nil
	}
	return page{redirect: "/plans/" + url.PathEscape(v.Query("id"))}, nil
}

type plan struct {
	*flotillav1.Plan
	// Shown are a page of its groups.
	Shown []*flotillav1.PlanGroup
	Pager pager
	// Counts has how many releases in clusters have each outcome.
	Counts  map[string]int
	Expired bool
	// Rollout is nil if the plan has not been applied.
	Rollout *flotillav1.Rollout
}

// plan is not refreshed: a plan doesn't change, and reading one is audited.
func (s *site) plan(v *visit) (page, error) {
	found, err := s.API.Plans().GetPlan(v.ctx, &flotillav1.GetPlanRequest{Id: v.r.PathValue("id")})
	if err != nil {
		return page{}, err
	}
	p := plan{Plan: found.GetPlan(), Counts: map[string]int{}, Expired: time.Now().After(found.GetPlan().GetExpires().AsTime())}
	p.Shown, p.Pager = paged(v, p.GetGroups(), 25)
	for _, group := range p.GetGroups() {
		p.Counts[present.State(group.GetOutcome())] += len(group.GetClusters())
	}
	// A plan's one rollout has its suffix. Without it, applying finds out the same.
	applied, _ := s.API.Rollouts().GetRollout(v.ctx, &flotillav1.GetRolloutRequest{Id: "r-" + strings.TrimPrefix(p.GetId(), "p-")})
	p.Rollout = applied.GetRollout()
	return page{template: "plan", Title: "Plan " + p.GetId(), Section: "rollouts", Data: p}, nil
}

func (s *site) apply(v *visit) (page, error) {
	applied, err := s.API.Rollouts().ApplyPlan(v.ctx, &flotillav1.ApplyPlanRequest{PlanId: v.r.PathValue("id")})
	return page{redirect: "/rollouts/" + applied.GetRollout().GetId()}, err
}
