package link

import (
	"cmp"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// unhonoured answers, in the agent's place, a request that names a service
// account which the agent would ignore. It returns nil for any other.
func (c *Client) unhonoured(req *agentv1.Request) *agentv1.Reply {
	cmd := cmp.Or(req.GetCreate(), req.GetUpdate(), req.GetRollback(), req.GetDelete(), req.GetTest(), req.GetDryRun())
	caller := cmp.Or(cmd.GetCaller(), req.GetStatus().GetCaller(), req.GetLookup().GetCaller(), req.GetReadHelmRecord().GetCaller())
	if c.honoursCaller || caller.GetServiceAccount() == "" {
		return nil
	}
	refusal := problem.ToProto(problem.New(problem.PermissionDenied,
		"permission denied: this cluster's agent is too old for --service-account, and would use its own rights in place of those of %.253s: upgrade the agent",
		caller.GetServiceAccount()))
	if cmd == nil {
		return &agentv1.Reply{Body: &agentv1.Reply_Problem{Problem: refusal}}
	}
	// An error would have the command sent again.
	return &agentv1.Reply{Body: &agentv1.Reply_Result{Result: &modulev1.Result{Problem: refusal, Inventory: cmd.GetInventory()}}}
}
