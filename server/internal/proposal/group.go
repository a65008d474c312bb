package proposal

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/digest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// groups returns the release's outcomes, each once with all the clusters that share it.
func (s *spec) groups() []*flotillav1.PlanGroup {
	var groups []*flotillav1.PlanGroup
	same := map[string]*flotillav1.PlanGroup{}
	for _, cluster := range s.clusters {
		group := s.targets[cluster].group
		for _, object := range group.GetObjects() {
			for _, field := range object.GetFields() {
				field.Changed = nil
			}
		}
		// A group that can't be encoded fails the saving of its plan.
		data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(group)
		key := digest.Of(data)
		if same[key] == nil {
			ref := s.GetUpgrade().GetRelease()
			group.Namespace, group.Name = ref.GetNamespace(), ref.GetName()
			same[key], groups = group, append(groups, group)
		}
		same[key].Clusters = append(same[key].Clusters, cluster)
	}
	slices.SortStableFunc(groups, func(a, b *flotillav1.PlanGroup) int {
		return cmp.Or(cmp.Compare(a.GetOutcome(), b.GetOutcome()), cmp.Compare(len(b.GetClusters()), len(a.GetClusters())))
	})
	return groups
}
