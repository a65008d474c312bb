package present

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/flotilla-sh/flotilla/internal/label"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// State words the value of an enum, as in "partly undone".
func State(value protoreflect.Enum) string { return strings.ReplaceAll(label.Of(value), "_", " ") }

// RolloutState says how a rollout stands.
func RolloutState(r *flotillav1.Rollout) string {
	state := State(r.GetState())
	switch {
	case len(r.GetWaves()) == 0:
		state += ", as the plan has no changes"
	case r.GetAtRest() && (state == "running" || state == "undoing"):
		state = "waiting for offline clusters"
	}
	return state
}

// WaveCounts is as in "9 ready, 1 failed, 105 untouched".
func WaveCounts(w *flotillav1.RolloutWave) string {
	if w.GetReady() == w.GetClusters() {
		return fmt.Sprintf("%[1]d/%[1]d ready", w.GetReady())
	}
	busy := w.GetClusters() - w.GetReady() - w.GetFailed() - w.GetDeferred() - w.GetUndone() - w.GetUntouched()
	var parts []string
	for _, count := range []struct {
		n    int32
		name string
	}{{w.GetReady(), "ready"}, {w.GetUndone(), "undone"}, {busy, "begun"}, {w.GetFailed(), "failed"}, {w.GetDeferred(), "deferred"}, {w.GetUntouched(), "untouched"}} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count.n, count.name))
		}
	}
	return strings.Join(parts, ", ")
}

// TargetState says how far one release in one cluster has come.
func TargetState(t *flotillav1.RolloutTarget) string {
	text := State(t.GetState())
	switch {
	case t.GetReverted() && !UnderWay(t) && t.GetPreviousRevision() == 0:
		text += ", uninstalled"
	case t.GetReverted() && !UnderWay(t):
		text += fmt.Sprintf(", rolled back to revision %d", t.GetPreviousRevision())
	case Stale(t):
		text = "stale"
	case text == "ready":
		text += fmt.Sprintf(" at revision %d", t.GetRevision())
	case text == "applying" && t.GetAttempts() > 1:
		text += fmt.Sprintf(", attempt %d", t.GetAttempts())
	}
	if t.GetWaitingFor() != "" {
		text += ", waiting for " + t.GetWaitingFor()
	}
	return text
}

// Stale reports whether a target failed as its release changed after the plan.
func Stale(t *flotillav1.RolloutTarget) bool {
	return t.GetState() == flotillav1.TargetState_TARGET_STATE_FAILED && t.GetProblem().GetReason() == flotillav1.Reason_REASON_STALE
}

// UnderWay reports whether a target is being worked on.
func UnderWay(t *flotillav1.RolloutTarget) bool {
	return slices.Contains([]string{"applying", "testing", "verifying", "reverting"}, State(t.GetState()))
}
