package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// shownTargets is how many clusters of a wave get a line.
const shownTargets = 10

// RolloutHeadline names a rollout and its state.
func RolloutHeadline(r *flotillav1.Rollout) string {
	return fmt.Sprintf("Rollout %s: %s", r.GetId(), present.RolloutState(r))
}

// IsStale reports whether a rollout stopped for a release that changed after the plan.
func IsStale(r *flotillav1.Rollout) bool { return slices.ContainsFunc(r.GetTargets(), present.Stale) }

// RolloutNext says what can be done about a rollout, if anything.
func RolloutNext(r *flotillav1.Rollout) string {
	say := func(text string) string { return strings.ReplaceAll(text, "ID", r.GetId()) }
	switch state := r.GetState(); {
	case !r.GetAtRest():
		return say("Next: flotilla rollout watch ID")
	case state == flotillav1.RolloutState_ROLLOUT_STATE_AWAITING_APPROVAL:
		return say("Next: flotilla rollout approve ID, or flotilla rollout undo ID")
	case state == flotillav1.RolloutState_ROLLOUT_STATE_PAUSED:
		return say("Next: flotilla rollout resume ID, or flotilla rollout undo ID")
	case state == flotillav1.RolloutState_ROLLOUT_STATE_HALTED && IsStale(r):
		return say("Next: plan again, flotilla rollout resume ID --skip-failed, or flotilla rollout undo ID")
	case state == flotillav1.RolloutState_ROLLOUT_STATE_FAILED && IsStale(r):
		return say("Next: plan again, or flotilla rollout undo ID")
	case state == flotillav1.RolloutState_ROLLOUT_STATE_HALTED, state == flotillav1.RolloutState_ROLLOUT_STATE_FAILED:
		return say("Next: flotilla rollout resume ID --retry-failed, or flotilla rollout undo ID")
	case state == flotillav1.RolloutState_ROLLOUT_STATE_PARTLY_UNDONE:
		return say("Next: flotilla rollout undo ID to try again, or flotilla rollback for each release that is not undone")
	case state == flotillav1.RolloutState_ROLLOUT_STATE_RUNNING, state == flotillav1.RolloutState_ROLLOUT_STATE_UNDOING:
		return say("Next: it goes on by itself once they are back; see flotilla rollout status ID")
	case state == flotillav1.RolloutState_ROLLOUT_STATE_UNDONE:
		return ""
	case len(r.GetUnplanned()) > 0:
		return "Next: plan again for what was left unplanned"
	case len(r.GetWaves()) > 0:
		return say("To take it back: flotilla rollout undo ID")
	}
	return ""
}

// waveLines returns a line for each wave.
func waveLines(r *flotillav1.Rollout, now time.Time) []styledLine {
	var rows [][]string
	var styles []style
	reached := true
	for _, wave := range r.GetWaves() {
		text, s := present.WaveCounts(wave), plain
		begun := wave.GetState() != flotillav1.WaveState_WAVE_STATE_PENDING
		switch left := wave.GetSoakEnds().AsTime().Sub(now); {
		case wave.GetFailed() > 0 && r.GetState() == flotillav1.RolloutState_ROLLOUT_STATE_HALTED:
			text, s = "halted: "+text, red
		case wave.GetFailed() > 0:
			s = red
		case r.GetState() >= flotillav1.RolloutState_ROLLOUT_STATE_UNDOING:
		case !begun && reached && r.GetState() == flotillav1.RolloutState_ROLLOUT_STATE_AWAITING_APPROVAL:
			text, s = "awaiting approval: "+text, yellow
		case wave.GetState() == flotillav1.WaveState_WAVE_STATE_SOAKING:
			text += fmt.Sprintf(", soaking (%s left)", cmp.Or(present.TimeSpan(durationpb.New(max(left, 0).Round(time.Second))), "0s"))
		case wave.GetState() == flotillav1.WaveState_WAVE_STATE_VERIFYING:
			text += ", checking after the soak"
		case wave.GetReady() == wave.GetClusters():
			if s = green; wave.GetSoakEnds() != nil {
				text += ", soaked " + present.TimeSpan(wave.GetSoak())
			}
		}
		if wave.GetApprovedBy() != "" {
			text += ", approved by " + wave.GetApprovedBy()
		}
		rows, styles, reached = append(rows, []string{wave.GetName(), text}), append(styles, s), begun
	}
	lines := make([]styledLine, len(rows))
	for i, text := range aligned(rows) {
		lines[i] = styledLine{styles[i], text}
	}
	return lines
}

// targetLines describes a wave's targets, failures first. Unless all are
// wanted, it leaves out those that need no attention.
func targetLines(r *flotillav1.Rollout, wave int32, all bool) []string {
	var failures, others []string
	for _, t := range r.GetTargets() {
		switch line := targetName(r, t) + ": "; {
		case t.GetWave() != wave:
		case t.GetState() == flotillav1.TargetState_TARGET_STATE_FAILED && !t.GetReverted() && !present.Stale(t):
			failures = append(failures, line+t.GetProblem().GetMessage())
		case t.GetState() == flotillav1.TargetState_TARGET_STATE_FAILED, t.GetState() == flotillav1.TargetState_TARGET_STATE_NOT_UNDONE:
			failures = append(failures, line+present.TargetState(t)+": "+t.GetProblem().GetMessage())
		case all || present.UnderWay(t) || t.GetState() == flotillav1.TargetState_TARGET_STATE_DEFERRED:
			others = append(others, line+present.TargetState(t))
		}
	}
	return append(failures, others...)
}

// targetName names the release only if the rollout has several.
func targetName(r *flotillav1.Rollout, t *flotillav1.RolloutTarget) string {
	if ref := t.GetRelease(); len(r.GetReleases()) > 1 {
		return ref.GetCluster() + " " + ref.GetNamespace() + "/" + ref.GetName()
	}
	return t.GetRelease().GetCluster()
}

// remainsLines returns what going back has left behind, each thing once.
func remainsLines(r *flotillav1.Rollout) []string {
	var keys [][2]string
	clusters := map[[2]string][]string{}
	for _, t := range r.GetTargets() {
		for _, remains := range t.GetRemains() {
			key := [2]string{t.GetRelease().GetNamespace() + "/" + t.GetRelease().GetName(), remains}
			if clusters[key] == nil {
				keys = append(keys, key)
			}
			clusters[key] = append(clusters[key], t.GetRelease().GetCluster())
		}
	}
	return each(keys, func(key [2]string) string {
		return fmt.Sprintf("%s on %s: %s", key[0], Abridge(clusters[key], shownNames), key[1])
	})
}
