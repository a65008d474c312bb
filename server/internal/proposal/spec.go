package proposal

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
)

// Limits on a plan.
const (
	maxReleases = 1000
	maxTargets  = 100_000
	maxRetries  = 10
)

// spec is a release of the plan, with its clusters and dependencies looked up.
type spec struct {
	*flotillav1.ReleaseSpec
	// name is "NAMESPACE/NAME". Specs with no cluster in common may share it.
	name     string
	clusters []string
	layers   []layer
	// needs has all that the release depends on, directly or not.
	needs  []*spec
	needed bool
	// targets has an entry for each cluster.
	targets map[string]*target
}

// resolve checks the specs, and returns them with dependencies first.
func resolve(releases []*flotillav1.ReleaseSpec, f fleet) ([]*spec, error) {
	if len(releases) == 0 {
		return nil, problem.New(problem.Invalid, "the plan has no release")
	}
	if len(releases) > maxReleases {
		return nil, problem.New(problem.Limit, "the plan is over the limit of %d releases", maxReleases)
	}
	var specs []*spec
	byName := map[string][]*spec{}
	total := 0
	for _, r := range releases {
		ref := r.GetUpgrade().GetRelease()
		s := &spec{ReleaseSpec: r, name: ref.GetNamespace() + "/" + ref.GetName(), targets: map[string]*target{}}
		if err := s.resolve(f, byName[s.name]); err != nil {
			return nil, fmt.Errorf("release %.120s: %w", s.name, err)
		}
		if total += len(s.clusters); total > maxTargets {
			return nil, problem.New(problem.Limit, "the plan is over the limit of %d releases in all its clusters together", maxTargets)
		}
		specs, byName[s.name] = append(specs, s), append(byName[s.name], s)
	}
	o := &orderer{byName: byName, placed: map[*spec]bool{}}
	for _, s := range specs {
		if err := o.place(s, nil); err != nil {
			return nil, err
		}
	}
	return o.order, nil
}

func (s *spec) resolve(f fleet, namesakes []*spec) (err error) {
	targets := s.GetTargets()
	switch {
	case s.GetUpgrade().GetRelease() == nil || s.GetUpgrade().GetChart() == nil:
		return problem.New(problem.Invalid, "it has no name, or names no chart")
	case len(targets.GetClusters()) == 0 && targets.GetSelector() == "":
		return problem.New(problem.Invalid, "it names no cluster and has no selector")
	case s.GetUpgrade().GetRelease().GetCluster() != "" || s.GetUpgrade().GetSubmit() != nil || s.GetUpgrade().GetChart().GetPostRendered() != nil:
		return problem.New(problem.Invalid, "its upgrade must have no cluster, submit options or post-rendered output of its own")
	case s.GetRetries() < 0 || s.GetRetries() > maxRetries:
		return problem.New(problem.Limit, "its retries must be from 0 to the limit of %d", maxRetries)
	}
	if s.clusters, err = f.choose(targets); err != nil {
		return err
	}
	if len(s.clusters) == 0 {
		return problem.New(problem.ClusterNotFound, "the selector %q matches no cluster", targets.GetSelector())
	}
	for _, cluster := range s.clusters {
		if slices.ContainsFunc(namesakes, func(other *spec) bool { return other.targets[cluster] != nil }) {
			return problem.New(problem.Invalid, "it is in the plan twice for cluster %s", cluster)
		}
		s.targets[cluster] = &target{spec: s, cluster: cluster}
	}
	if s.layers, err = readLayers(s.ReleaseSpec, f); err != nil {
		return err
	}
	return s.request(s.clusters[0]).Check()
}

// request returns the upgrade for a cluster, without the layers' values.
func (s *spec) request(cluster string) draft.Request {
	upgrade := proto.CloneOf(s.GetUpgrade())
	upgrade.Release.Cluster, upgrade.Chart.PostRendered = cluster, s.GetPostRendered()[cluster]
	return draft.RequestOf(&flotillav1.Change{Request: &flotillav1.Change_Upgrade{Upgrade: upgrade}})
}

// Uploads returns the digests of the content that a release of a plan names.
func Uploads(s *flotillav1.ReleaseSpec) []string {
	digests := []string{s.GetUpgrade().GetChart().GetDigest()}
	for _, rendered := range s.GetPostRendered() {
		digests = append(digests, rendered.GetDigest())
	}
	return digests
}

// orderer sorts specs so that each comes after those that it depends on.
type orderer struct {
	byName map[string][]*spec
	placed map[*spec]bool
	order  []*spec
}

func (o *orderer) place(s *spec, path []string) error {
	if o.placed[s] {
		return nil
	}
	if start := slices.Index(path, s.name); start >= 0 {
		return problem.New(problem.Invalid, "the releases depend on each other in a cycle: %s", strings.Join(append(path[start:], s.name), " → "))
	}
	for _, name := range s.GetDependsOn() {
		if len(o.byName[name]) == 0 {
			return problem.New(problem.Invalid, "release %s depends on %.120q, which is not in the plan", s.name, name)
		}
		for _, cluster := range s.clusters {
			i := slices.IndexFunc(o.byName[name], func(other *spec) bool { return other.targets[cluster] != nil })
			if i < 0 {
				return problem.New(problem.Invalid, "release %s depends on %s, which does not target its cluster %s", s.name, name, cluster)
			}
			dependency := o.byName[name][i]
			if slices.Contains(s.needs, dependency) {
				continue
			}
			if err := o.place(dependency, append(slices.Clone(path), s.name)); err != nil {
				return err
			}
			dependency.needed = true
			for _, need := range append(slices.Clone(dependency.needs), dependency) {
				if !slices.Contains(s.needs, need) {
					s.needs = append(s.needs, need)
				}
			}
		}
	}
	o.placed[s], o.order = true, append(o.order, s)
	return nil
}
