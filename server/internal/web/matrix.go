package web

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const (
	matrixRows    = 20
	matrixColumns = 60
)

type matrix struct {
	Fault *fault
	// Census is nil until the first has been taken.
	Census                    *census
	Clusters, Online, Offline int
	Columns                   []column
	// Omitted counts the columns past the limit.
	Omitted int
	Rows    []row
	Pager   pager
	Health  checkup
}

// Count returns how many in the fleet have a concern, or -1 if that is not known yet.
func (m *matrix) Count(name string) int {
	switch c := concernNames()[name]; {
	case c == offline:
		return m.Offline
	case m.Census == nil:
		return -1
	default:
		return m.Census.counts[c]
	}
}

type column struct {
	Namespace, Name string
}

func columnOf(r *flotillav1.Revision) column {
	return column{Namespace: r.GetRelease().GetNamespace(), Name: r.GetRelease().GetName()}
}

type row struct {
	Cluster *flotillav1.Cluster
	// Cells has nil where the cluster lacks the release.
	Cells []*cell
}

// matrix reads only its own page's releases from the store. What it says of the
// whole fleet comes from a census, for which a first view does not wait.
func (s *site) matrix(v *visit) (page, error) {
	clusters, err := s.listClusters(v.ctx)
	if err != nil {
		return page{}, err
	}
	m := &matrix{Clusters: len(clusters)}
	for _, c := range clusters {
		if isOffline(c) {
			m.Offline++
		} else if isOnline(c) {
			m.Online++
		}
	}
	f, invalid := filterOf(v)
	p, key := page{template: "matrix", Title: "Fleet", Section: "fleet", Refresh: 10 * time.Second, Data: m}, censusKey(v.Me, clusters)
	switch m.Census = s.censuses.get(key); {
	case v.refreshing(), len(clusters) <= matrixRows, m.Census == nil && invalid == nil && f.needsCensus():
		if m.Census, err = s.freshCensus(v.ctx, key); err != nil {
			return page{}, err
		}
	case !m.Census.isFresh():
		p.Refresh = time.Millisecond
	}
	if m.Fault = faultOf(invalid); m.Fault != nil {
		return p, nil
	}
	kept := slices.DeleteFunc(slices.Clone(clusters), func(c *flotillav1.Cluster) bool {
		return !f.mayKeep(c) || f.needsCensus() && !f.keeps(c, m.Census.byCluster[c.GetName()])
	})
	kept, m.Pager = paged(v, kept, matrixRows)
	releases := make([][]*flotillav1.Revision, len(kept))
	group, ctx := errgroup.WithContext(v.ctx)
	group.SetLimit(4)
	for i, c := range kept {
		group.Go(func() (err error) {
			releases[i], err = collect(s.API.ListReleases(ctx, listReleases(c.GetName())))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return page{}, err
	}
	spread := present.NewSpread(slices.Concat(releases...), kept)
	if m.Census != nil {
		spread = m.Census.spread
	}
	m.chooseColumns(f, spread, kept, releases)
	for i := range releases {
		releases[i] = slices.DeleteFunc(releases[i], func(r *flotillav1.Revision) bool { return !slices.Contains(m.Columns, columnOf(r)) })
	}
	m.Health = s.checkUp(v, kept, releases)
	m.fill(spread, kept, releases)
	p.Refresh = m.Health.refresh(v, p.Refresh)
	return p, nil
}

// chooseColumns takes the releases of each cluster. Most columns are out of sight
// in a wide matrix, so those in trouble come first.
func (m *matrix) chooseColumns(f filter, spread *present.Spread, clusters []*flotillav1.Cluster, releases [][]*flotillav1.Revision) {
	wanted := map[column]concern{}
	for i, c := range clusters {
		for _, r := range releases[i] {
			if seen := sight(r, spread); f.wants(c, seen) {
				wanted[columnOf(r)] |= seen.concerns
			}
		}
	}
	calm := func(c column) int { return 1 - min(1, int(wanted[c]&attention)) }
	m.Columns = slices.SortedFunc(maps.Keys(wanted), func(a, b column) int {
		return cmp.Or(calm(a)-calm(b), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	})
	m.Omitted, m.Columns = max(0, len(m.Columns)-matrixColumns), m.Columns[:min(len(m.Columns), matrixColumns)]
}

// fill takes the releases of each cluster that have a column, and puts the ailing first.
func (m *matrix) fill(spread *present.Spread, clusters []*flotillav1.Cluster, releases [][]*flotillav1.Revision) {
	first := map[column]int{}
	for r, h := range m.Health.Of {
		if h.ailing() {
			first[columnOf(r)] = 1
		}
	}
	slices.SortStableFunc(m.Columns, func(a, b column) int { return first[b] - first[a] })
	for i, c := range clusters {
		cells := make([]*cell, len(m.Columns))
		for _, r := range releases[i] {
			cells[slices.Index(m.Columns, columnOf(r))] = newCell(r, spread, m.Health.Of[r])
		}
		m.Rows = append(m.Rows, row{c, cells})
	}
}
