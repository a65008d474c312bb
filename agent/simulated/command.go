package simulated

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (c *cluster) Create(_ context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return c.run(cmd, events)
}

func (c *cluster) Update(_ context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return c.run(cmd, events)
}

func (c *cluster) Rollback(_ context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return c.run(cmd, events)
}

func (*cluster) Delete(context.Context, *modulev1.Command, module.Events) (*modulev1.Result, error) {
	return &modulev1.Result{Problem: problem.ToProto(problem.New(problem.Invalid, "a simulated cluster uninstalls nothing"))}, nil
}

func (*cluster) Test(context.Context, *modulev1.Command, module.Events) (*modulev1.Result, error) {
	return &modulev1.Result{Problem: problem.ToProto(problem.New(problem.Invalid, "a simulated cluster runs no tests"))}, nil
}

// run claims the fence, and carries a command out unless it has been.
func (c *cluster) run(cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := nameOf(cmd.GetRelease())
	r := c.releases[name]
	if r == nil {
		r = &release{}
		c.releases[name] = r
	}
	if module.CompareFences(cmd.GetFence(), r.fence) < 0 {
		return nil, problem.New(problem.Superseded, "release %s has seen a higher fence", name)
	}
	if r.fence = cmd.GetFence(); cmd.GetId() == r.commandID {
		return r.result, nil
	}
	refusal := &modulev1.Result{Inventory: cmd.GetInventory()}
	switch {
	case cmd.GetCancel():
		refusal.Problem = problem.ToProto(problem.New(problem.Cancelled, "cancelled"))
	case cmd.GetHelm() != nil && cmd.GetHelm().GetExpectNewest() != r.newest().GetRevision():
		refusal.Problem = problem.ToProto(problem.New(problem.Conflict, "Helm's newest record of %s is not the one expected", name))
	default:
		r.result, r.commandID, r.revision = c.apply(r, cmd, events), cmd.GetId(), cmd.GetRevision().GetNumber()
		r.record(cmd)
		c.commands++
		c.announce(name)
		return r.result, nil
	}
	return refusal, nil
}

// apply goes through a plan, with the events that the executor would send.
func (c *cluster) apply(r *release, cmd *modulev1.Command, events module.Events) *modulev1.Result {
	result := &modulev1.Result{Wrote: true, Inventory: &modulev1.Inventory{}}
	for _, step := range cmd.GetPlan().GetSteps() {
		objects := step.GetApply().GetObjects()
		events(&flotillav1.Event{Time: timestamppb.Now(), Detail: &flotillav1.Event_Step{Step: &flotillav1.StepStarted{Name: step.GetName(), Total: int32(len(objects))}}})
		for _, object := range objects {
			outcome := &flotillav1.ObjectResult{Ref: object.GetRef(), Action: r.action(object)}
			if outcome.GetAction() == flotillav1.Action_ACTION_UNCHANGED {
				result.Unchanged++
			} else {
				result.Objects = append(result.Objects, outcome)
			}
			events(&flotillav1.Event{Time: timestamppb.Now(), Detail: &flotillav1.Event_Object{Object: outcome}})
			// The executor's note of a live object has its UID, so no two clusters share an inventory.
			result.Inventory.Items = append(result.Inventory.Items, &modulev1.Item{
				Ref: object.GetRef(), Version: object.GetVersion(), Digest: c.contents.keep(object.GetContent()), Observed: string(uuid.NewUUID()),
			})
		}
	}
	return result
}

func (r *release) action(object *modulev1.Object) flotillav1.Action {
	switch r.live(object.GetRef()) {
	case "":
		return flotillav1.Action_ACTION_CREATED
	case object.GetContent().GetDigest():
		return flotillav1.Action_ACTION_UNCHANGED
	}
	return flotillav1.Action_ACTION_UPDATED
}

// record leaves Helm's records as a command that succeeded asks.
func (r *release) record(cmd *modulev1.Command) {
	if cmd.GetHelm().GetWrite() == nil {
		return
	}
	var records []*modulev1.HelmRecordInfo
	for _, record := range r.records {
		if slices.Contains(cmd.GetHelm().GetKeep(), record.GetRevision()) {
			record = proto.CloneOf(record)
			record.Status, records = helmrecord.StatusName(flotillav1.Status_STATUS_SUPERSEDED), append(records, record)
		}
	}
	r.result.HelmRecordUid = string(uuid.NewUUID())
	records = append(records, &modulev1.HelmRecordInfo{
		Revision: r.revision, Status: helmrecord.StatusName(cmd.GetRevision().GetStatus()),
		Uid: r.result.GetHelmRecordUid(), Created: timestamppb.Now(), OperationId: cmd.GetOperationId(),
	})
	r.records = records
}
