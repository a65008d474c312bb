package proposal

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// scriptOf returns what a rollout is to do for the planned specs.
func scriptOf(specs []*spec, strategy *flotillav1.Strategy, f fleet) *storev1.Script {
	script := &storev1.Script{Strategy: strategy}
	changing, left := map[string]bool{}, map[string]bool{}
	for _, s := range specs {
		script.Releases = append(script.Releases, s.scripted(specs))
		for cluster, t := range s.targets {
			switch t.group.GetOutcome() {
			case change:
				changing[cluster] = true
			case unplanned:
				left[cluster] = true
			case failed:
				script.Failures++
			}
		}
	}
	script.Unplanned = slices.Sorted(maps.Keys(left))
	if len(changing) > 0 {
		script.Waves = assign(strategy, f, slices.Sorted(maps.Keys(changing)), script.GetUnplanned())
	}
	for w, wave := range script.GetWaves() {
		for _, cluster := range wave.GetClusters() {
			for r, s := range specs {
				if t := s.targets[cluster]; t != nil && t.group.GetOutcome() == change {
					script.Targets = append(script.Targets, &storev1.ScriptTarget{
						Cluster: cluster, Release: int32(r), Wave: int32(w), Planned: t.planned,
						Install: t.group.GetVerb() == flotillav1.Verb_VERB_INSTALL, PreviousRevision: t.deployed, Remains: t.remains,
					})
				}
			}
		}
	}
	return script
}

func (s *spec) scripted(specs []*spec) *storev1.ScriptRelease {
	r := &storev1.ScriptRelease{Upgrade: proto.CloneOf(s.GetUpgrade()), Retries: s.GetRetries(), Test: s.GetTest()}
	r.Upgrade.Chart.Values = nil
	// What comes after the release is for when it is ready.
	if s.needed || s.GetTest() || s.GetUpgrade().GetRollbackOnFailure() {
		run := &flotillav1.RunOptions{Wait: true}
		proto.Merge(run, s.GetUpgrade().GetRun())
		r.Upgrade.Run = run
	}
	for _, need := range s.needs {
		r.DependsOn = append(r.DependsOn, int32(slices.Index(specs, need)))
	}
	return r
}
