package installer

import (
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const keptRevisions = 10

// apply has the executor write objects and prune others, and record the next
// revision unless that is nil.
func (i *Installation) apply(ctx context.Context, h history, next *draft, objects []*manifest.Object, unwanted []*modulev1.Item) (Result, error) {
	plan, err := planFor(objects, unwanted)
	if err != nil {
		return Result{}, err
	}
	// A server that also manages the release has used the same journal. It takes
	// a fence above its own for work from elsewhere, and reads Helm's records again.
	fence, id := h.inspection.GetFence(), rand.Text()
	command := &modulev1.Command{
		Id: id, OperationId: id, Release: i.release, Fence: &modulev1.Fence{Epoch: fence.GetEpoch(), Counter: fence.GetCounter() + 1},
		Plan: plan, Inventory: &modulev1.Inventory{Items: unwanted}, Options: &flotillav1.ApplyOptions{},
		Timeout: durationpb.New(time.Minute), Revision: h.base,
	}
	if next != nil {
		command.Revision = next.revision
		command.Helm = &modulev1.HelmRecords{ExpectNewest: h.newest.GetRevision(), ExpectUid: h.newest.GetUid(), ExpectStatus: h.newest.GetStatus()}
		if command.Helm.Write, err = next.record(); err != nil {
			return Result{}, err
		}
		for _, record := range h.inspection.GetHelmRecords() {
			if number := record.GetRevision(); number == h.base.GetNumber() || number > next.revision.GetNumber()-keptRevisions {
				command.Helm.Keep = append(command.Helm.Keep, number)
			}
		}
	}
	result, err := i.module.Update(ctx, command, func(*flotillav1.Event) {})
	if err != nil {
		return Result{}, err
	}
	return Result{Revision: command.Revision.GetNumber(), Objects: result.GetObjects()}, problem.FromProto(result.GetProblem())
}

// planFor has three tiers, as a binding needs its role and a Pod its rights. The
// storage note follows the claim, so that it never holds what that has refused.
func planFor(objects []*manifest.Object, unwanted []*modulev1.Item) (*modulev1.Plan, error) {
	var tiers [3]modulev1.Apply
	for _, object := range objects {
		encoded, err := object.Encode()
		if err != nil {
			return nil, err
		}
		tier := &tiers[0]
		switch id := manifest.IDOf(object.Ref()); {
		case id.Kind == "RoleBinding" || id.Kind == "ClusterRoleBinding" || id.Kind == "ConfigMap":
			tier = &tiers[1]
		case id.IsWorkload():
			tier = &tiers[2]
		}
		tier.Objects = append(tier.Objects, encoded)
	}
	steps := []*modulev1.Step{{Name: "check", Work: &modulev1.Step_Check{Check: &modulev1.Check{Preflight: true}}}}
	for n := range tiers {
		steps = append(steps, &modulev1.Step{Name: "apply", Work: &modulev1.Step_Apply{Apply: &tiers[n]}})
	}
	prune := &modulev1.Prune{Tiers: []*modulev1.Inventory{{Items: unwanted}}}
	return &modulev1.Plan{Steps: append(steps, &modulev1.Step{Name: "prune", Work: &modulev1.Step_Prune{Prune: prune}})}, nil
}
