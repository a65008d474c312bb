package api

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
)

func TestWithheldEventsShowOnlyProgress(t *testing.T) {
	const secret = "hunter2"
	kept := withholdEvents(access.Of(t.Context()), &flotillav1.ReleaseRef{}, []*flotillav1.Event{
		{Detail: &flotillav1.Event_Step{Step: &flotillav1.StepStarted{Name: "test hooks"}}},
		{Detail: &flotillav1.Event_Log{Log: &flotillav1.Log{Text: secret}}},
		{Detail: &flotillav1.Event_Warning{Warning: secret}},
		{Detail: &flotillav1.Event_Object{Object: &flotillav1.ObjectResult{Ref: &flotillav1.ObjectRef{Name: secret}, Detail: secret}}},
		{Detail: &flotillav1.Event_Waiting{Waiting: &flotillav1.Waiting{Total: 2, Pending: []*flotillav1.ObjectStatus{{Message: secret}}}}},
	})
	text := prototext.Format(&flotillav1.OperationUpdate{Events: kept})
	if len(kept) != 2 || kept[1].GetWaiting().GetTotal() != 2 || strings.Contains(text, secret) {
		t.Errorf("got %s", text)
	}
}

func TestOnlyAnOfflineClusterIsToldOfInFull(t *testing.T) {
	const because = "cluster edge is offline/templates/a.yaml: hunter2"
	for reason, want := range map[flotillav1.Reason]string{problem.ClusterOffline: because, problem.Chart: withheld} {
		report := &flotillav1.DriftReport{Release: &flotillav1.ReleaseRef{Cluster: "edge"}, UncheckedBecause: because}
		withholdDrift(access.Of(t.Context()), report, &flotillav1.Problem{Reason: reason, Message: because}, nil)
		if got := report.GetUncheckedBecause(); got != want {
			t.Errorf("%s: got %q", reason, got)
		}
	}
}
