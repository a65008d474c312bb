package proposal

import (
	"context"
	"maps"
	"slices"
	"strings"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Author is the user who makes a plan.
type Author interface {
	Name() string
	// Sees reports whether the user may know of a cluster.
	Sees(cluster *flotillav1.Cluster) bool
	// Mandate fails unless the user may deploy the release.
	Mandate(release *flotillav1.ReleaseRef) (*storev1.Mandate, error)
}

// mandate gives each target its author's mandate. A plan that left out what its
// author may see but not change would look complete, so it is refused instead.
func mandate(specs []*spec, author Author) (err error) {
	for _, s := range specs {
		ref := s.GetUpgrade().GetRelease()
		for _, cluster := range s.clusters {
			if s.targets[cluster].mandate, err = author.Mandate(&flotillav1.ReleaseRef{Cluster: cluster, Namespace: ref.GetNamespace(), Name: ref.GetName()}); err != nil {
				return err
			}
		}
	}
	return nil
}

// footprints returns where the plan's targets are, and what planning them touched.
func footprints(specs []*spec) []*storev1.Footprint {
	same := map[string]*storev1.Footprint{}
	for _, s := range specs {
		namespace := s.GetUpgrade().GetRelease().GetNamespace()
		for cluster, t := range s.targets {
			key := namespace + " " + strings.Join(t.reach, " ")
			if same[key] == nil {
				same[key] = &storev1.Footprint{Namespaces: []string{namespace}, Reach: t.reach}
			}
			same[key].Clusters = append(same[key].Clusters, cluster)
		}
	}
	all := slices.Collect(maps.Values(same))
	for _, footprint := range all {
		footprint.Clusters = slices.Compact(slices.Sorted(slices.Values(footprint.GetClusters())))
	}
	return all
}

// Footprints returns a plan's, or problem.NotFound. A plan from before there were roles has none.
func (p *Planner) Footprints(ctx context.Context, id string) ([]*storev1.Footprint, error) {
	record, err := p.record(ctx, id)
	return record.GetFootprints(), err
}
