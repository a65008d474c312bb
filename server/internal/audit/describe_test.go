package audit

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestAnIDHasOneKey(t *testing.T) {
	rollout := &flotillav1.Rollout{Id: "r-1"}
	for method, c := range map[string]struct {
		request, response proto.Message
		want              string
	}{
		"CreatePlan":  {&flotillav1.CreatePlanRequest{}, &flotillav1.CreatePlanResponse{Plan: &flotillav1.Plan{Id: "p-1"}}, "map[plan.id:p-1]"},
		"ApplyPlan":   {&flotillav1.ApplyPlanRequest{PlanId: "p-1"}, &flotillav1.ApplyPlanResponse{Rollout: rollout}, "map[plan.id:p-1 rollout.id:r-1]"},
		"UndoRollout": {&flotillav1.UndoRolloutRequest{Id: "r-1"}, &flotillav1.UndoRolloutResponse{Rollout: rollout}, "map[rollout.id:r-1]"},
	} {
		entry := Call("/service/" + method)
		Request(entry, c.request)
		Response(entry, c.response)
		if got := fmt.Sprint(entry.GetDetails()); got != c.want {
			t.Errorf("%s: got %s, want %s", method, got, c.want)
		}
	}
}
