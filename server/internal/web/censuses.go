package web

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	// A census is taken again after censusRest times as long as it took, so that
	// open dashboards cost a large fleet's server little.
	censusRest = 20
	// keptWeight bounds the memory for visitors with different rights: eight who
	// see 50,000 releases, or hundreds who see few.
	keptWeight = 420_000
)

// censuses are shared by the visitors who would get the same answer.
type censuses struct {
	taking singleflight.Group
	mu     sync.Mutex
	kept   map[string]*census
}

// censusKey holds all that decides which releases a visitor sees.
func censusKey(me *flotillav1.WhoAmIResponse, clusters []*flotillav1.Cluster) string {
	sum := sha256.New()
	fmt.Fprintln(sum, me.GetGrants())
	if slices.ContainsFunc(me.GetGrants(), func(g *flotillav1.Grant) bool { return g.GetClusterSelector() != "" }) {
		for _, c := range clusters {
			fmt.Fprintln(sum, c.GetName(), c.GetLabels())
		}
	}
	return string(sum.Sum(nil))
}

// freshCensus takes one, unless that has just been done or is under way.
func (s *site) freshCensus(ctx context.Context, key string) (*census, error) {
	if c := s.censuses.get(key); c.isFresh() {
		return c, nil
	}
	// Others may be waiting for it when this visitor leaves.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	own := false
	taken, err, _ := s.censuses.taking.Do(key, func() (any, error) {
		own = true
		return s.takeCensus(ctx, key)
	})
	if c := taken.(*census); own || c.isFresh() {
		return c, err
	}
	// The visitor who took it has lost a credential or a right, which this one may not have.
	return s.takeCensus(ctx, key)
}

// takeCensus keeps the result only if the visitor's rights are still those of key.
func (s *site) takeCensus(ctx context.Context, key string) (*census, error) {
	began := time.Now()
	releases, err := collect(s.API.ListReleases(ctx, listReleases("")))
	if err != nil {
		return nil, err
	}
	clusters, err := s.listClusters(ctx)
	if err != nil {
		return nil, err
	}
	me, err := s.API.Identity().WhoAmI(ctx, &flotillav1.WhoAmIRequest{})
	if err != nil {
		return nil, err
	}
	c := newCensus(releases, clusters)
	if censusKey(me, clusters) == key {
		c.fresh = time.Now().Add(min(censusRest*time.Since(began), 2*time.Minute))
		s.censuses.put(key, c)
	}
	return c, nil
}

func (c *census) isFresh() bool { return c != nil && time.Now().Before(c.fresh) }

func (all *censuses) get(key string) *census {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.kept, func(_ string, c *census) bool { return time.Since(c.fresh) > 5*time.Minute })
	return all.kept[key]
}

// weight is in releases. The constant is for the clusters that a census holds.
func (c *census) weight() int { return c.Releases + 1000 }

// put makes room by dropping the oldest.
func (all *censuses) put(key string, c *census) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.kept == nil {
		all.kept = map[string]*census{}
	}
	delete(all.kept, key)
	weight := c.weight()
	for _, other := range slices.SortedFunc(maps.Keys(all.kept), func(a, b string) int { return all.kept[b].Taken.Compare(all.kept[a].Taken) }) {
		if weight += all.kept[other].weight(); weight > keptWeight {
			delete(all.kept, other)
		}
	}
	all.kept[key] = c
}
