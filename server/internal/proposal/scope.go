package proposal

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// checkDependencies refuses one across namespaces in a cluster that allows none.
// An agent never hears of dependencies, so only the planner can.
func (p *Planner) checkDependencies(ctx context.Context, specs []*spec) error {
	// A dependency in another namespace, and the release that has it, by cluster.
	crossing := map[string][2]string{}
	for _, s := range specs {
		for _, need := range s.needs {
			if need.GetUpgrade().GetRelease().GetNamespace() == s.GetUpgrade().GetRelease().GetNamespace() {
				continue
			}
			for _, cluster := range s.clusters {
				if need.targets[cluster] != nil {
					crossing[cluster] = [2]string{s.name, need.name}
				}
			}
		}
	}
	if len(crossing) == 0 {
		return nil
	}
	for cluster, err := range p.Clusters.List(ctx, labels.Everything(), "") {
		if err != nil {
			return err
		}
		if pair, found := crossing[cluster.GetName()]; found && cluster.GetScope().GetNoCrossNamespaceRefs() {
			return problem.New(problem.PermissionDenied, "permission denied: release %s depends on %s, and the agent of cluster %s has --no-cross-namespace-refs: drop the dependency, or plan the two apart",
				pair[0], pair[1], cluster.GetName())
		}
	}
	return nil
}
