package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
)

const defaultParallel = 10

// Short names for the states of a rollout, of a wave and of a target.
const (
	running          = flotillav1.RolloutState_ROLLOUT_STATE_RUNNING
	awaitingApproval = flotillav1.RolloutState_ROLLOUT_STATE_AWAITING_APPROVAL
	paused           = flotillav1.RolloutState_ROLLOUT_STATE_PAUSED
	halted           = flotillav1.RolloutState_ROLLOUT_STATE_HALTED
	succeeded        = flotillav1.RolloutState_ROLLOUT_STATE_SUCCEEDED
	ended            = flotillav1.RolloutState_ROLLOUT_STATE_FAILED
	undoing          = flotillav1.RolloutState_ROLLOUT_STATE_UNDOING
	allUndone        = flotillav1.RolloutState_ROLLOUT_STATE_UNDONE
	partlyUndone     = flotillav1.RolloutState_ROLLOUT_STATE_PARTLY_UNDONE

	wavePending   = flotillav1.WaveState_WAVE_STATE_PENDING
	waveRunning   = flotillav1.WaveState_WAVE_STATE_RUNNING
	waveSoaking   = flotillav1.WaveState_WAVE_STATE_SOAKING
	waveVerifying = flotillav1.WaveState_WAVE_STATE_VERIFYING
	waveDone      = flotillav1.WaveState_WAVE_STATE_DONE

	pending   = flotillav1.TargetState_TARGET_STATE_PENDING
	deferred  = flotillav1.TargetState_TARGET_STATE_DEFERRED
	applying  = flotillav1.TargetState_TARGET_STATE_APPLYING
	inTest    = flotillav1.TargetState_TARGET_STATE_TESTING
	ready     = flotillav1.TargetState_TARGET_STATE_READY
	verifying = flotillav1.TargetState_TARGET_STATE_VERIFYING
	reverting = flotillav1.TargetState_TARGET_STATE_REVERTING
	failed    = flotillav1.TargetState_TARGET_STATE_FAILED
	untouched = flotillav1.TargetState_TARGET_STATE_UNTOUCHED
	undone    = flotillav1.TargetState_TARGET_STATE_UNDONE
	notUndone = flotillav1.TargetState_TARGET_STATE_NOT_UNDONE
)

// board is a rollout's record laid out beside its script. All that decides what
// a rollout does next is a method of it, and does no I/O.
type board struct {
	*flotillav1.Rollout
	record *storev1.Rollout
	script *storev1.Script
	now    time.Time
	// sites has the clusters of each wave, and targets all their targets in the record's order.
	sites   [][]site
	targets []*target
}

// site is the targets in one cluster, dependencies first.
type site []*target

// target is one release in one cluster, with all that is known of it.
type target struct {
	*flotillav1.RolloutTarget
	index    int
	progress *storev1.TargetProgress
	line     *storev1.ScriptTarget
	release  *storev1.ScriptRelease
}

// newRecord returns the record of a rollout that has not begun.
func newRecord(id, planID, actor string, script *storev1.Script) *storev1.Rollout {
	r := &flotillav1.Rollout{Id: id, PlanId: planID, Actor: actor, State: running, Unplanned: script.GetUnplanned()}
	record := &storev1.Rollout{Rollout: r, DeferFor: script.GetStrategy().GetDeferFor()}
	for _, release := range script.GetReleases() {
		ref := release.GetUpgrade().GetRelease()
		if name := ref.GetNamespace() + "/" + ref.GetName(); !slices.Contains(r.GetReleases(), name) {
			r.Releases = append(r.Releases, name)
		}
	}
	var clusters int32
	for _, planned := range script.GetWaves() {
		wave := planned.GetWave()
		r.Waves = append(r.Waves, &flotillav1.RolloutWave{Name: wave.GetName(), State: wavePending, Soak: wave.GetSoak(), NeedsApproval: wave.GetApproval()})
		clusters += int32(len(planned.GetClusters()))
	}
	r.FailureBudget = max(script.GetStrategy().GetMaxFailures(), clusters*script.GetStrategy().GetMaxFailuresPercent()/100)
	for _, line := range script.GetTargets() {
		ref := script.GetReleases()[line.GetRelease()].GetUpgrade().GetRelease()
		r.Targets = append(r.Targets, &flotillav1.RolloutTarget{
			Release: &flotillav1.ReleaseRef{Cluster: line.GetCluster(), Namespace: ref.GetNamespace(), Name: ref.GetName()},
			Wave:    line.GetWave(), State: pending, PreviousRevision: line.GetPreviousRevision(),
		})
		record.Progress = append(record.Progress, &storev1.TargetProgress{Baseline: line.GetPlanned().GetBaseline()})
	}
	return record
}

func newBoard(record *storev1.Rollout, script *storev1.Script) *board {
	b := &board{Rollout: record.GetRollout(), record: record, script: script, now: time.Now(), sites: make([][]site, len(script.GetWaves()))}
	for i, line := range script.GetTargets() {
		t := &target{RolloutTarget: b.GetTargets()[i], index: i, progress: record.GetProgress()[i], line: line, release: script.GetReleases()[line.GetRelease()]}
		sites := &b.sites[line.GetWave()]
		if i == 0 || b.targets[i-1].line.GetCluster() != line.GetCluster() {
			*sites = append(*sites, nil)
		}
		(*sites)[len(*sites)-1] = append((*sites)[len(*sites)-1], t)
		b.targets = append(b.targets, t)
	}
	return b
}

// begin starts a target's next step. The driver carries it out once that is stored.
func (b *board) begin(t *target, step flotillav1.TargetState) {
	t.progress.Step++
	t.State, t.WaitingFor, t.progress.Stalled = step, "", false
	if step == applying {
		t.Attempts++
	}
	if step != verifying {
		t.OperationId = operation.IDFor(t.GetRelease(), b.stepKey(t))
	}
}

// stepKey is the idempotency key of the operation of a target's current step.
func (b *board) stepKey(t *target) string { return fmt.Sprint(b.GetId(), "/", t.progress.GetStep()) }

// rest ends a target's step.
func (t *target) rest(state flotillav1.TargetState) {
	t.State, t.WaitingFor, t.progress.Stalled = state, "", false
}

func (b *board) parallel(wave int) int {
	return int(cmp.Or(b.script.GetWaves()[wave].GetWave().GetParallel(), b.script.GetStrategy().GetParallel(), defaultParallel))
}

func (t *target) name() string { return t.GetRelease().GetNamespace() + "/" + t.GetRelease().GetName() }

// active reports whether the target has a step under way.
func (t *target) active() bool {
	return t.State == applying || t.State == inTest || t.State == verifying || t.State == reverting
}

// faulty reports whether the target has failed, even if it is still being taken back for that.
func (t *target) faulty() bool {
	return t.State == failed || t.State == notUndone || t.State == reverting && t.GetProblem() != nil
}

// revertible reports whether there is anything to go back to.
func (t *target) revertible() bool { return t.line.GetInstall() || t.line.GetPreviousRevision() != 0 }

func (s site) has(is func(*target) bool) bool { return slices.ContainsFunc(s, is) }

func (s site) all(is func(*target) bool) bool { return !s.has(func(t *target) bool { return !is(t) }) }

func in(states ...flotillav1.TargetState) func(*target) bool {
	return func(t *target) bool { return slices.Contains(states, t.State) }
}

func count(sites []site, is func(site) bool) (n int) {
	for _, s := range sites {
		if is(s) {
			n++
		}
	}
	return n
}

// live reports whether a rollout needs a driver.
func live(record *storev1.Rollout) bool {
	r := record.GetRollout()
	for _, t := range r.GetTargets() {
		if (&target{RolloutTarget: t}).active() {
			return true
		}
	}
	return r.GetState() == running || r.GetState() == awaitingApproval || r.GetState() == undoing
}
