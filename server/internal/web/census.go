package web

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const shownSkews = 8

// concern is a set of reasons to look at a release.
type concern uint8

const (
	failed concern = 1 << iota
	drifted
	behind
	changing
	suspended
	// offline is a cluster's, and not a release's.
	offline

	attention = failed | drifted | offline
)

func concernsOf(r *flotillav1.Revision, spread *present.Spread) (c concern) {
	skew, _ := spread.Skew(r)
	for one, holds := range [...]bool{
		r.GetStatus() == flotillav1.Status_STATUS_FAILED, r.GetDrifted() != nil, skew == "behind" || skew == "unlike",
		r.GetStatus() >= flotillav1.Status_STATUS_UNINSTALLING, r.GetSuspension() != nil,
	} {
		if holds {
			c |= 1 << one
		}
	}
	return c
}

// sighting is what the filters need to know of a release in a cluster.
type sighting struct {
	// name is "NAMESPACE/NAME".
	name     string
	labels   labels.Set
	concerns concern
}

func sight(r *flotillav1.Revision, spread *present.Spread) sighting {
	return sighting{r.GetRelease().GetNamespace() + "/" + r.GetRelease().GetName(), r.GetLabels(), concernsOf(r, spread)}
}

// census sums up all the releases that a visitor sees. It is never changed.
type census struct {
	Taken    time.Time
	Releases int
	// Skews are the first of the Skewed releases that have several versions.
	Skews  []skew
	Skewed int

	spread    *present.Spread
	byCluster map[string][]sighting
	counts    map[concern]int
	fresh     time.Time
}

type skew struct {
	Release *flotillav1.ReleaseRef
	Charts  []*present.ChartUse
}

func newCensus(releases []*flotillav1.Revision, clusters []*flotillav1.Cluster) *census {
	c := &census{Taken: time.Now(), spread: present.NewSpread(releases, clusters), byCluster: map[string][]sighting{}, counts: map[concern]int{}}
	for _, r := range releases {
		cluster := r.GetRelease().GetCluster()
		if c.spread.Cluster(cluster) == nil {
			continue
		}
		seen := sight(r, c.spread)
		c.Releases, c.byCluster[cluster] = c.Releases+1, append(c.byCluster[cluster], seen)
		for one := failed; one < offline; one <<= 1 {
			if seen.concerns&one != 0 {
				c.counts[one]++
			}
		}
	}
	for _, r := range c.spread.Skewed(releases) {
		c.Skews = append(c.Skews, skew{r.GetRelease(), c.spread.Charts(r)})
	}
	slices.SortStableFunc(c.Skews, func(a, b skew) int { return len(b.Charts) - len(a.Charts) })
	c.Skewed, c.Skews = len(c.Skews), c.Skews[:min(len(c.Skews), shownSkews)]
	return c
}

// listReleases asks for all that are installed, in a cluster or in all.
func listReleases(cluster string) *flotillav1.ListReleasesRequest {
	return &flotillav1.ListReleasesRequest{Cluster: cluster, PageSize: 5000, Statuses: []flotillav1.Status{
		flotillav1.Status_STATUS_DEPLOYED, flotillav1.Status_STATUS_FAILED, flotillav1.Status_STATUS_UNINSTALLING,
		flotillav1.Status_STATUS_PENDING_INSTALL, flotillav1.Status_STATUS_PENDING_UPGRADE, flotillav1.Status_STATUS_PENDING_ROLLBACK,
	}}
}
