package rollout

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func oneRelease(strategy *flotillav1.Strategy, waves ...*flotillav1.PlannedWave) *storev1.Script {
	return &storev1.Script{Strategy: strategy, Releases: []*storev1.ScriptRelease{scripted("web")}, Waves: waves}
}

func TestWavesSoakApprovalAndParallelism(t *testing.T) {
	p := begin(t, oneRelease(nil,
		wave(&flotillav1.Wave{Soak: durationpb.New(time.Hour)}, "a"),
		wave(&flotillav1.Wave{Name: "prod", Approval: true, Parallel: 2}, "b c d")))
	p.want("RUNNING applying pending pending pending")
	p.end("a", nil)
	p.wait(59 * time.Minute)
	p.want("RUNNING ready pending pending pending")
	p.wait(time.Minute)
	p.want("RUNNING verifying pending pending pending")
	p.end("a", nil)
	p.want("AWAITING_APPROVAL. ready pending pending pending")
	if err := p.approve("tester", "other"); !problem.Is(err, problem.Conflict) {
		t.Fatalf("approving another wave: %v", err)
	}
	p.do(p.approve("tester", "prod"))
	p.want("RUNNING ready applying applying pending")
	p.do(p.pause())
	p.end("b", nil)
	p.end("c", nil)
	p.want("PAUSED. ready ready ready pending")
	p.do(p.resume(false, false))
	p.end("d", nil)
	p.want("SUCCEEDED. ready ready ready ready")
}

func TestTheFailureBudget(t *testing.T) {
	p := begin(t, oneRelease(&flotillav1.Strategy{Parallel: 1, MaxFailuresPercent: 25}, wave(nil, "a b c d")))
	p.end("a", errNotReady)
	p.end("b", errStale)
	p.want("HALTED. failed failed pending pending")
	if err := p.resume(false, false); !problem.Is(err, problem.Conflict) {
		t.Fatalf("resuming without a choice: %v", err)
	}
	p.do(p.resume(false, true))
	p.end("c", errNotReady)
	p.end("d", nil)
	p.want("FAILED. failed failed failed ready")
	p.do(p.resume(true, false))
	if a, b := p.request(p.target("a"), applying).Planned, p.request(p.target("b"), applying).Planned; a.GetBasis() != "" || a.GetBaseline().GetNumber() != 2 || b.GetBasis() == "" {
		t.Errorf("a retry must expect the rollout's own writes, and no others: %v and %v", a, b)
	}
	for _, cluster := range []string{"a", "b", "c"} {
		p.end(cluster, nil)
	}
	p.want("SUCCEEDED. ready ready ready ready")
}

func TestACanaryThatShowsNothingStopsTheRolloutWhateverTheBudget(t *testing.T) {
	strategy := &flotillav1.Strategy{MaxFailures: 5, DeferFor: durationpb.New(time.Hour)}
	p := begin(t, oneRelease(strategy, wave(nil, "a"), wave(nil, "b")))
	p.end("a", errOffline)
	p.want("RUNNING. deferred pending")
	p.wait(2 * time.Hour)
	p.want("HALTED. failed pending")
}

func TestADeferredClusterJoinsLaterUnlessTheRolloutHasStopped(t *testing.T) {
	p := begin(t, oneRelease(&flotillav1.Strategy{DeferFor: durationpb.New(time.Hour)}, wave(nil, "a b"), wave(nil, "c")))
	p.end("a", errOffline)
	p.end("b", nil)
	p.want("RUNNING deferred ready applying")
	p.end("c", errNotReady)
	p.back["a"] = true
	p.wait(time.Minute)
	p.want("HALTED. deferred ready failed")
	p.do(p.resume(true, false))
	p.want("RUNNING applying ready applying")
}

func TestRetriesTestsAndRollbackOnFailure(t *testing.T) {
	script := oneRelease(nil, wave(nil, "a"))
	web := script.GetReleases()[0]
	web.Retries, web.Test, web.Upgrade.RollbackOnFailure = 2, true, true
	p := begin(t, script)
	p.end("a", errNotReady)
	p.want("RUNNING applying")
	p.end("a", nil)
	p.end("a", errNotReady)
	p.want("RUNNING testing")
	p.end("a", errNotReady)
	p.want("HALTED reverting")
	if got := p.request(p.target("a"), reverting).Change.GetRollback().GetRevision(); got != 1 {
		t.Errorf("it goes back to revision %d", got)
	}
	p.end("a", nil)
	p.want("HALTED. failed")
	p.undo("tester")
	p.do(nil)
	p.want("UNDONE. undone")
}

func TestDependenciesGoFirstAndAreUndoneLast(t *testing.T) {
	p := begin(t, &storev1.Script{
		Strategy: &flotillav1.Strategy{Parallel: 2},
		Releases: []*storev1.ScriptRelease{scripted("db"), scripted("web", 0)}, Waves: []*flotillav1.PlannedWave{wave(nil, "a b c")},
	})
	p.end("b/db", nil)
	p.want("RUNNING applying pending ready applying pending pending")
	p.end("a/db", nil)
	p.end("a/web", nil)
	p.undo("tester")
	p.do(nil)
	p.want("UNDOING ready reverting ready applying applying untouched")
	p.end("c/db", errOffline)
	p.end("b/web", problem.New(problem.Cancelled, "cancelled"))
	p.end("b/web", nil)
	p.end("b/db", nil)
	p.end("a/web", errStale)
	p.want("PARTLY_UNDONE. not_undone not_undone undone undone untouched untouched")
	p.undo("tester")
	p.do(nil)
	p.end("a/web", nil)
	p.end("a/db", nil)
	p.want("UNDONE. undone undone undone undone untouched untouched")
}

// Whatever fails and whoever steps in, order is kept, and a rollout that is not
// at rest has something under way. An undo then takes back all that was changed.
func TestRandomRollouts(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		script := &storev1.Script{
			Strategy: &flotillav1.Strategy{Parallel: 2, MaxFailures: random.Int32N(3), DeferFor: durationpb.New(time.Duration(random.IntN(2)) * time.Hour)},
			Releases: []*storev1.ScriptRelease{scripted("db"), scripted("web", 0), scripted("other")},
			Waves:    []*flotillav1.PlannedWave{wave(&flotillav1.Wave{Soak: durationpb.New(time.Minute)}, "a b"), wave(&flotillav1.Wave{Approval: true}, "c d e")},
		}
		for _, r := range script.GetReleases() {
			r.Retries, r.Test, r.Upgrade.RollbackOnFailure = random.Int32N(2), random.IntN(2) == 0, random.IntN(2) == 0
		}
		p := begin(t, script)
		active := func() []*target {
			return slices.DeleteFunc(slices.Clone(p.targets), func(t *target) bool { return !t.active() })
		}
		for range random.IntN(120) {
			steps := active()
			switch choice := random.IntN(20); {
			case choice > 4 && len(steps) > 0:
				faults := append(make([]error, 12), errNotReady, errNotReady, errOffline, errStale)
				p.finish(steps[random.IntN(len(steps))], faults[random.IntN(len(faults))])
			case choice == 0:
				_ = p.pause()
			case choice%3 == 0:
				_ = p.approve("tester", "")
			default:
				retry := random.IntN(2) == 0
				_ = p.resume(retry, !retry)
				p.back[p.targets[random.IntN(len(p.targets))].line.GetCluster()] = true
			}
			p.wait(20 * time.Second)
			for _, s := range slices.Concat(p.sites...) {
				if s[1].State == applying && s[0].GetRevision() == 0 {
					t.Fatalf("seed %d: a release began before its dependency: %s", seed, p)
				}
			}
			if p.GetWaves()[1].GetApprovedBy() == "" && count(p.sites[1], site.busy) > 0 {
				t.Fatalf("seed %d: a wave began without approval: %s", seed, p)
			}
			if p.GetState() == running && p.GetAtRest() && !site(p.targets).has(in(deferred)) {
				t.Fatalf("seed %d: stuck: %s", seed, p)
			}
		}
		p.undo("tester")
		for p.schedule(nil); len(active()) > 0; {
			p.finish(active()[0], nil)
		}
		if p.GetState() != allUndone || site(p.targets).has(func(t *target) bool { return t.progress.GetChanged() }) {
			t.Fatalf("seed %d: not all undone: %s", seed, p)
		}
	}
}
