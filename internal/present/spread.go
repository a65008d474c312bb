package present

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Spread knows which charts each release has on which clusters, and how those clusters are.
type Spread struct {
	// charts has the newest first.
	charts   map[releaseName][]*ChartUse
	clusters map[string]*flotillav1.Cluster
}

// releaseName is what a release has in common across clusters.
type releaseName struct{ namespace, name string }

func nameOf(r *flotillav1.Revision) releaseName {
	return releaseName{r.GetRelease().GetNamespace(), r.GetRelease().GetName()}
}

// ChartUse is one version of a chart, and where a release has it.
type ChartUse struct {
	Chart      string   `json:"chart"`
	Version    string   `json:"version"`
	AppVersion string   `json:"app_version"`
	Clusters   []string `json:"clusters"`
	name       string
}

// NewSpread takes the latest revision of every release, and the clusters.
func NewSpread(latest []*flotillav1.Revision, clusters []*flotillav1.Cluster) *Spread {
	s := &Spread{charts: map[releaseName][]*ChartUse{}, clusters: map[string]*flotillav1.Cluster{}}
	for _, c := range clusters {
		s.clusters[c.GetName()] = c
	}
	for _, r := range latest {
		if !s.counts(r) {
			continue
		}
		uses, chart := s.charts[nameOf(r)], r.GetChart()
		i := slices.IndexFunc(uses, func(u *ChartUse) bool { return u.Chart == ChartVersion(r.GetChart()) })
		if i < 0 {
			i, uses = len(uses), append(uses, &ChartUse{Chart: ChartVersion(r.GetChart()), Version: chart.GetVersion(), AppVersion: chart.GetAppVersion(), name: chart.GetName()})
		}
		uses[i].Clusters = append(uses[i].Clusters, r.GetRelease().GetCluster())
		s.charts[nameOf(r)] = uses
	}
	for _, uses := range s.charts {
		slices.SortFunc(uses, func(a, b *ChartUse) int {
			return cmp.Or(compareVersions(b.Version, a.Version), cmp.Compare(a.Chart, b.Chart))
		})
	}
	return s
}

// counts reports whether a revision stands for what runs in the fleet.
func (s *Spread) counts(r *flotillav1.Revision) bool {
	return r.GetStatus() != flotillav1.Status_STATUS_UNINSTALLED && r.GetStatus() != flotillav1.Status_STATUS_SUPERSEDED &&
		s.clusters[r.GetRelease().GetCluster()] != nil
}

// compareVersions ranks what is no version, as Helm allows none, with 0.0.0.
func compareVersions(a, b string) int {
	parse := func(text string) *semver.Version {
		version, _ := semver.NewVersion(text)
		return cmp.Or(version, &semver.Version{})
	}
	return parse(a).Compare(parse(b))
}

// Skewed returns the first of the revisions of each release that has several charts.
func (s *Spread) Skewed(revisions []*flotillav1.Revision) (skewed []*flotillav1.Revision) {
	seen := map[releaseName]bool{}
	for _, r := range revisions {
		if len(s.charts[nameOf(r)]) > 1 && !seen[nameOf(r)] {
			seen[nameOf(r)], skewed = true, append(skewed, r)
		}
	}
	return skewed
}

// Charts returns those that a revision's release has anywhere, the newest first.
func (s *Spread) Charts(r *flotillav1.Revision) []*ChartUse { return s.charts[nameOf(r)] }

// Cluster returns nil for one that has been removed.
func (s *Spread) Cluster(name string) *flotillav1.Cluster { return s.clusters[name] }

// Skew says whether a revision's chart is the "newest" that its release has,
// "behind" that or "unlike" it, and names that one. Both are "" if all agree.
func (s *Spread) Skew(r *flotillav1.Revision) (skew, newestChart string) {
	uses := s.Charts(r)
	if len(uses) < 2 || !s.counts(r) {
		return "", ""
	}
	newest := uses[0]
	switch order := compareVersions(r.GetChart().GetVersion(), newest.Version); {
	// A revision may have been made after the Spread was.
	case order > 0, newest.Chart == ChartVersion(r.GetChart()):
		return "newest", ChartVersion(r.GetChart())
	case order < 0 && newest.name == r.GetChart().GetName():
		return "behind", newest.Chart
	default:
		return "unlike", newest.Chart
	}
}
