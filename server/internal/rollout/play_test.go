package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// play is a board whose steps end as a test says. No operation runs.
type play struct {
	*board
	t    *testing.T
	back map[string]bool
}

var (
	errNotReady = problem.New(problem.NotReady, "not ready")
	errOffline  = problem.New(problem.ClusterOffline, "offline")
	errStale    = problem.New(problem.Stale, "stale")
)

func scripted(name string, dependsOn ...int32) *storev1.ScriptRelease {
	return &storev1.ScriptRelease{DependsOn: dependsOn, Upgrade: &flotillav1.UpgradeReleaseRequest{Release: &flotillav1.ReleaseRef{Namespace: "ns", Name: name}}}
}

func wave(options *flotillav1.Wave, clusters string) *flotillav1.PlannedWave {
	return &flotillav1.PlannedWave{Wave: options, Clusters: strings.Fields(clusters)}
}

// begin starts a rollout that upgrades every release from revision 1 in every cluster.
func begin(t *testing.T, script *storev1.Script) *play {
	for w, wave := range script.GetWaves() {
		for _, cluster := range wave.GetClusters() {
			for r := range script.GetReleases() {
				script.Targets = append(script.Targets, &storev1.ScriptTarget{
					Cluster: cluster, Release: int32(r), Wave: int32(w), PreviousRevision: 1,
					Planned: &storev1.Planned{Baseline: &storev1.Baseline{Number: 1}, Basis: "basis"},
				})
			}
		}
	}
	p := &play{board: newBoard(newRecord("r-1", "p-1", "tester", script), script), t: t, back: map[string]bool{}}
	p.schedule(nil)
	return p
}

func (p *play) target(name string) *target {
	cluster, release, _ := strings.Cut(name, "/")
	for _, t := range p.targets {
		if t.line.GetCluster() == cluster && (release == "" || t.GetRelease().GetName() == release) {
			return t
		}
	}
	panic("no target " + name)
}

// finish ends a target's step. Only a refusal makes no revision.
func (p *play) finish(t *target, err error) {
	r := report{target: t.index, step: t.progress.GetStep(), ended: true, err: err}
	if !problem.Is(err, problem.ClusterOffline) && t.State != verifying {
		r.operation = &flotillav1.Operation{Id: t.GetOperationId()}
		if t.State != inTest && !problem.Is(err, problem.Stale) {
			r.operation.Revision = &flotillav1.Revision{Number: t.progress.GetBaseline().GetNumber() + 1, OperationId: t.GetOperationId()}
		}
	}
	// A report may come twice.
	p.take(r)
	p.take(r)
	p.schedule(p.back)
}

func (p *play) end(name string, err error) {
	p.t.Helper()
	if !p.target(name).active() {
		p.t.Fatalf("%s has no step under way: %s", name, p)
	}
	p.finish(p.target(name), err)
}

func (p *play) do(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
	p.schedule(p.back)
}

func (p *play) wait(d time.Duration) {
	p.now = p.now.Add(d)
	p.schedule(p.back)
}

func (p *play) String() string {
	text := strings.TrimPrefix(p.GetState().String(), "ROLLOUT_STATE_")
	if p.GetAtRest() {
		text += "."
	}
	for _, t := range p.targets {
		text += fmt.Sprint(" ", strings.ToLower(strings.TrimPrefix(t.State.String(), "TARGET_STATE_")))
	}
	return text
}

// want compares the rollout's state, with a full stop if it is at rest, and then each target's.
func (p *play) want(want string) {
	p.t.Helper()
	if p.String() != want {
		p.t.Fatalf("got  %s\nwant %s", p, want)
	}
}
