package webhook

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/label"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// bodyVersion rises only if a key is removed or changes its meaning.
const bodyVersion = 1

// body is what is posted. It has fields of its own, so that nothing that is added
// to the API leaves the server unasked, and no message, which could quote values.
type body struct {
	ID        string    `json:"id"`
	Version   int       `json:"version"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      data      `json:"data"`
}

type data struct {
	Cluster      string `json:"cluster,omitempty"`
	Namespace    string `json:"namespace,omitempty"`
	Release      string `json:"release,omitempty"`
	Operation    string `json:"operation,omitempty"`
	Rollout      string `json:"rollout,omitempty"`
	Plan         string `json:"plan,omitempty"`
	Actor        string `json:"actor,omitempty"`
	Verb         string `json:"verb,omitempty"`
	State        string `json:"state,omitempty"`
	Reason       string `json:"reason,omitempty"`
	Revision     int32  `json:"revision,omitempty"`
	Chart        string `json:"chart,omitempty"`
	ChartVersion string `json:"chartVersion,omitempty"`
	Objects      int    `json:"objects,omitempty"`
	Waves        []wave `json:"waves,omitempty"`
}

type wave struct {
	Name     string `json:"name"`
	State    string `json:"state"`
	Clusters int32  `json:"clusters"`
	Ready    int32  `json:"ready"`
	Failed   int32  `json:"failed"`
}

// message derives the ID from the type and from what makes the occasion unique.
func message(kind, occasion string, at *timestamppb.Timestamp, d data) *storev1.Notification {
	sum := sha256.Sum256([]byte(kind + "\x00" + occasion))
	id := "evt_" + hex.EncodeToString(sum[:16])
	// Only a time beyond the year 9999 could fail.
	encoded, _ := json.Marshal(body{ID: id, Version: bodyVersion, Type: kind, Timestamp: at.AsTime(), Data: d})
	return &storev1.Notification{Id: id, Time: at, Body: encoded}
}

func about(ref *flotillav1.ReleaseRef, revision *flotillav1.Revision) data {
	return data{
		Cluster: ref.GetCluster(), Namespace: ref.GetNamespace(), Release: ref.GetName(),
		Revision: revision.GetNumber(), Chart: revision.GetChart().GetName(), ChartVersion: revision.GetChart().GetVersion(),
	}
}

// Corrected reports whether a finished operation has put back drifted objects.
func Corrected(operation *flotillav1.Operation) bool {
	return operation.GetVerb() == flotillav1.Verb_VERB_SYNC && operation.GetProblem() == nil && len(operation.GetObjects()) > 0
}

// OfOperation tells of a finished operation.
func OfOperation(operation *flotillav1.Operation) *storev1.Notification {
	kind, d := "operation.finished", about(operation.GetRelease(), operation.GetRevision())
	d.Operation, d.Actor, d.Objects = operation.GetId(), operation.GetActor(), len(operation.GetObjects())
	d.Verb, d.State = label.Of(operation.GetVerb()), label.Of(operation.GetState())
	if failure := operation.GetProblem(); failure != nil {
		d.Reason = label.Of(failure.GetReason())
	}
	if Corrected(operation) {
		kind = "drift.corrected"
	}
	// An idempotency key, and so an operation's ID, can come again once it is forgotten.
	return message(kind, operation.GetId()+operation.GetAccepted().AsTime().String(), operation.GetFinished(), d)
}

// OfDrift tells that a revision has drifted.
func OfDrift(ref *flotillav1.ReleaseRef, revision *flotillav1.Revision, drift *flotillav1.DriftSummary) *storev1.Notification {
	d := about(ref, revision)
	d.Objects = int(drift.GetObjects())
	return message("drift.found", d.Cluster+" "+d.Namespace+" "+d.Release+" "+drift.GetSince().AsTime().String(), drift.GetSince(), d)
}

// OfRollout tells of the state that a rollout has come to. It is nil for one that is moving.
func OfRollout(rollout *flotillav1.Rollout) *storev1.Notification {
	kind := "rollout.finished"
	switch rollout.GetState() {
	case flotillav1.RolloutState_ROLLOUT_STATE_RUNNING, flotillav1.RolloutState_ROLLOUT_STATE_UNDOING:
		return nil
	case flotillav1.RolloutState_ROLLOUT_STATE_AWAITING_APPROVAL, flotillav1.RolloutState_ROLLOUT_STATE_PAUSED:
		kind = "rollout.waiting"
	case flotillav1.RolloutState_ROLLOUT_STATE_HALTED:
		kind = "rollout.halted"
	default:
	}
	d := data{Rollout: rollout.GetId(), Plan: rollout.GetPlanId(), Actor: rollout.GetActor(), State: label.Of(rollout.GetState())}
	for _, w := range rollout.GetWaves() {
		d.Waves = append(d.Waves, wave{Name: w.GetName(), State: label.Of(w.GetState()), Clusters: w.GetClusters(), Ready: w.GetReady(), Failed: w.GetFailed()})
	}
	return message(kind, d.Rollout+" "+rollout.GetUpdated().AsTime().String(), rollout.GetUpdated(), d)
}
