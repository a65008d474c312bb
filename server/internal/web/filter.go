package web

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// filter is the matrix's form.
type filter struct {
	cluster, release             string
	clusterLabels, releaseLabels labels.Selector
	// only is 0 for everything.
	only concern
}

func concernNames() map[string]concern {
	return map[string]concern{"": 0, "attention": attention, "failed": failed, "drifted": drifted, "behind": behind, "changing": changing, "suspended": suspended, "offline": offline}
}

func filterOf(v *visit) (f filter, err error) {
	f.cluster, f.release = v.Query("cluster"), v.Query("release")
	if f.clusterLabels, err = selectorOf(v, "labels"); err != nil {
		return f, err
	}
	if f.releaseLabels, err = selectorOf(v, "release-labels"); err != nil {
		return f, err
	}
	var known bool
	if f.only, known = concernNames()[v.Query("show")]; !known {
		return f, problem.New(problem.Invalid, "%.80q is nothing that the matrix can show", v.Query("show"))
	}
	return f, nil
}

func selectorOf(v *visit, name string) (labels.Selector, error) {
	selector, err := labels.Parse(v.Query(name))
	if err != nil {
		return nil, problem.New(problem.Invalid, "%.200q is not a label selector, such as env=prod,region!=eu: %w", v.Query(name), err)
	}
	return selector, nil
}

// named reports whether the filter picks releases by what they are.
func (f filter) named() bool { return f.release != "" || !f.releaseLabels.Empty() }

// needsCensus reports whether a cluster's own record can't say if it has a row.
func (f filter) needsCensus() bool { return f.named() || f.only&^offline != 0 }

// mayKeep judges a cluster by its own record.
func (f filter) mayKeep(c *flotillav1.Cluster) bool {
	return matches(c.GetName(), f.cluster) && f.clusterLabels.Matches(labels.Set(c.GetLabels())) && (f.only != offline || isOffline(c))
}

// keeps judges a cluster by its releases.
func (f filter) keeps(c *flotillav1.Cluster, releases []sighting) bool {
	return !f.named() && f.only&offline != 0 && isOffline(c) || slices.ContainsFunc(releases, func(r sighting) bool { return f.wants(c, r) })
}

// wants reports whether a release in a cluster is a reason for a row and a column.
func (f filter) wants(c *flotillav1.Cluster, r sighting) bool {
	if isOffline(c) {
		r.concerns |= offline
	}
	return matches(r.name, f.release) && f.releaseLabels.Matches(r.labels) && (f.only == 0 || f.only&r.concerns != 0)
}

func isOffline(c *flotillav1.Cluster) bool {
	return c.GetState() == flotillav1.ClusterState_CLUSTER_STATE_OFFLINE
}

func isOnline(c *flotillav1.Cluster) bool {
	return c.GetState() == flotillav1.ClusterState_CLUSTER_STATE_ONLINE
}
