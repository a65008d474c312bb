package proposal

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// fleet is the labels of every cluster that the author sees, by its name, as they
// were when planning began.
type fleet map[string]labels.Set

func (p *Planner) fleet(ctx context.Context, author Author) (fleet, error) {
	f := fleet{}
	for cluster, err := range p.Clusters.List(ctx, labels.Everything(), "") {
		if err != nil {
			return nil, err
		}
		if author.Sees(cluster) {
			f[cluster.GetName()] = cluster.GetLabels()
		}
	}
	return f, nil
}

// choose returns the names of the targeted clusters, in order. No targets choose all.
func (f fleet) choose(targets *flotillav1.Targets) ([]string, error) {
	selector, err := labels.Parse(targets.GetSelector())
	if err != nil {
		return nil, problem.New(problem.Invalid, "%q is not a label selector: %w", targets.GetSelector(), err)
	}
	named := map[string]bool{}
	for _, name := range targets.GetClusters() {
		if _, known := f[name]; !known {
			return nil, problem.New(problem.ClusterNotFound, "cluster %.80q not found: `flotilla cluster list` shows the known ones", name)
		}
		named[name] = true
	}
	var names []string
	for name, set := range f {
		if (len(named) == 0 || named[name]) && selector.Matches(set) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
