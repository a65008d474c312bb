package api

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/label"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
)

// Whatever a chart, a container or Kubernetes has worded may quote values. So
// no such text is searched for them: all of it is kept from those who may not
// read the values.
const withheld = "the details are shown to those who may read the release's values"

// withholdProblem returns a problem with no more than its reason, unless the server alone worded it.
func withholdProblem(fault *flotillav1.Problem) *flotillav1.Problem {
	switch reason := fault.GetReason(); {
	case fault == nil, reason == problem.ClusterOffline, reason == problem.ClusterNotFound, reason == problem.Suspended:
		return fault
	default:
		return &flotillav1.Problem{Reason: reason, Message: strings.ReplaceAll(label.Of(reason), "_", " ") + ": " + withheld}
	}
}

// withholdRevision cuts the cause of a failure off the description.
func withholdRevision(rights *access.Rights, revision *flotillav1.Revision) {
	if what, _, failed := strings.Cut(revision.GetDescription(), " failed"); failed && !rights.Covers(access.Deployer, revision.GetRelease(), revision.GetReach()) {
		revision.Description = what + " failed"
	}
}

// shown returns an operation, which may be nil, as the user may see it.
func shown(rights *access.Rights, o *flotillav1.Operation) *flotillav1.Operation {
	if o == nil || rights.Covers(access.Deployer, o.GetRelease(), o.GetReach()) {
		return o
	}
	o = proto.CloneOf(o)
	o.Notes, o.Warnings = "", nil
	o.Problem, o.WaitingFor = withholdProblem(o.GetProblem()), operation.WithoutCause(o.GetWaitingFor())
	if revision := o.GetRevision(); revision != nil {
		revision.Description = ""
	}
	o.Objects = slices.DeleteFunc(o.GetObjects(), func(object *flotillav1.ObjectResult) bool {
		object.Detail, object.FieldsTaken = "", nil
		return roleOn(rights, o.GetRelease(), object.GetRef()) < access.Viewer
	})
	return o
}

func roleOn(rights *access.Rights, release *flotillav1.ReleaseRef, object *flotillav1.ObjectRef) flotillav1.Role {
	if object.GetNamespace() == "" {
		return rights.Role(release.GetCluster(), confine.Cluster)
	}
	return rights.Role(release.GetCluster(), object.GetNamespace())
}

// withholdEvents returns the events' progress, without their texts.
func withholdEvents(rights *access.Rights, release *flotillav1.ReleaseRef, events []*flotillav1.Event) (bare []*flotillav1.Event) {
	for _, event := range events {
		kept := &flotillav1.Event{Time: event.GetTime()}
		switch detail := event.GetDetail().(type) {
		case *flotillav1.Event_Step, *flotillav1.Event_Hook:
			kept.Detail = detail
		case *flotillav1.Event_Waiting:
			kept.Detail = &flotillav1.Event_Waiting{Waiting: &flotillav1.Waiting{Ready: detail.Waiting.GetReady(), Total: detail.Waiting.GetTotal()}}
		case *flotillav1.Event_Object:
			if roleOn(rights, release, detail.Object.GetRef()) >= access.Viewer {
				kept.Detail = &flotillav1.Event_Object{Object: &flotillav1.ObjectResult{Ref: detail.Object.GetRef(), Action: detail.Object.GetAction()}}
			}
		}
		if kept.GetDetail() != nil {
			bare = append(bare, kept)
		}
	}
	return bare
}

// withholdStatus leaves of an object its health and, for Kubernetes' own kinds,
// its columns. Those of a custom resource can be any of its fields.
func withholdStatus(object *flotillav1.ObjectStatus) {
	object.Json, object.Message = nil, ""
	if group := object.GetRef().GetGroup(); strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") {
		object.Columns, object.Cells = nil, nil
	}
}

// withholdDrift leaves of a report the paths that differ, in the objects that the
// user may see. The obstacle is what kept it from being checked just now, or nil.
func withholdDrift(rights *access.Rights, report *flotillav1.DriftReport, obstacle *flotillav1.Problem, reach []string) {
	ref := report.GetRelease()
	reads := rights.Covers(access.Deployer, ref, reach)
	if !reads && report.GetUncheckedBecause() != "" && obstacle.GetReason() != problem.ClusterOffline {
		report.UncheckedBecause = withheld
	}
	report.Objects = slices.DeleteFunc(report.GetObjects(), func(diff *flotillav1.ObjectDiff) bool {
		role := roleOn(rights, ref, diff.GetRef())
		if !reads || role < access.Deployer {
			diff.Detail = ""
			for _, field := range diff.GetFields() {
				field.Hidden, field.Before, field.After = true, blank(field.Before), blank(field.After)
			}
		}
		return role < access.Viewer
	})
}

func blank(value *string) *string {
	if value == nil {
		return nil
	}
	return new("")
}

// withholdRollout returns a rollout without the causes of its failures.
func withholdRollout(rollout *flotillav1.Rollout) *flotillav1.Rollout {
	rollout = proto.CloneOf(rollout)
	for _, target := range rollout.GetTargets() {
		target.Problem, target.WaitingFor, target.Remains = withholdProblem(target.GetProblem()), operation.WithoutCause(target.GetWaitingFor()), nil
	}
	return rollout
}
