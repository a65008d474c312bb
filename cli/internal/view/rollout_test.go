package view

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func haltedRollout() *flotillav1.Rollout {
	return &flotillav1.Rollout{
		Id: "r-42", State: flotillav1.RolloutState_ROLLOUT_STATE_HALTED, AtRest: true, Releases: []string{"edge/web"},
		Waves: []*flotillav1.RolloutWave{
			{Name: "canary", State: flotillav1.WaveState_WAVE_STATE_DONE, Clusters: 3, Ready: 3, Soak: durationpb.New(15 * time.Minute), SoakEnds: timestamppb.New(planTime)},
			{Name: "prod", State: flotillav1.WaveState_WAVE_STATE_RUNNING, Clusters: 115, Ready: 9, Failed: 1, Untouched: 105},
		},
		Targets: []*flotillav1.RolloutTarget{
			{Release: &flotillav1.ReleaseRef{Cluster: "sin-2"}, Wave: 1, State: flotillav1.TargetState_TARGET_STATE_READY, Revision: 2},
			{Release: &flotillav1.ReleaseRef{Cluster: "sin-3"}, Wave: 1, State: flotillav1.TargetState_TARGET_STATE_FAILED, Problem: &flotillav1.Problem{Message: "Pod web-7d9: ImagePullBackOff"}},
		},
	}
}

func TestAHaltedRolloutSaysWhereAndWhatNext(t *testing.T) {
	const want = `Rollout r-42: halted
canary  3/3 ready, soaked 15m
prod    halted: 9 ready, 1 failed, 105 untouched
  sin-3: Pod web-7d9: ImagePullBackOff
Next: flotilla rollout resume r-42 --retry-failed, or flotilla rollout undo r-42
`
	if got := shown(t, Table, func(p *Printer) error { return p.Rollout(haltedRollout(), false) }); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestRolloutProgressLeavesOnlyWavesAndFailuresOnATerminal(t *testing.T) {
	running := haltedRollout()
	running.State, running.AtRest = flotillav1.RolloutState_ROLLOUT_STATE_RUNNING, false
	for _, target := range running.GetTargets() {
		target.State, target.Problem = flotillav1.TargetState_TARGET_STATE_APPLYING, nil
	}
	const begin, failure = "Following rollout r-42\n==> prod: 115 clusters\n", "  sin-3: failed: Pod web-7d9: ImagePullBackOff\n"
	for want, width := range map[string]func() int{
		begin + failure: func() int { return 80 },
		begin + "  sin-2: applying\n  sin-3: applying\n  sin-2: ready at revision 2\n" + failure: nil,
	} {
		var out strings.Builder
		progress := NewRolloutProgress(ProgressOptions{Out: &out, Width: width})
		progress.Show(running)
		progress.Show(running)
		progress.Show(haltedRollout())
		progress.Close()
		if got := screen(out.String()); got != want || !strings.Contains(out.String(), "sin-2: applying") {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}
