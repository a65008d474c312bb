package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/duration"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Spread knows which charts each release has on which clusters, and how those clusters are.
type Spread struct {
	// charts has the newest first.
	charts   map[releaseName][]*chartUse
	clusters map[string]*flotillav1.Cluster
}

// releaseName is what a release has in common across clusters.
type releaseName struct{ namespace, name string }

func nameOf(r *flotillav1.Revision) releaseName {
	return releaseName{r.GetRelease().GetNamespace(), r.GetRelease().GetName()}
}

// chartUse is one version of a chart, and where a release has it.
type chartUse struct {
	Chart      string   `json:"chart"`
	Version    string   `json:"version"`
	AppVersion string   `json:"app_version"`
	Clusters   []string `json:"clusters"`
	name       string
}

// NewSpread takes the latest revision of every release, and the clusters.
func NewSpread(latest []*flotillav1.Revision, clusters []*flotillav1.Cluster) *Spread {
	s := &Spread{charts: map[releaseName][]*chartUse{}, clusters: map[string]*flotillav1.Cluster{}}
	for _, c := range clusters {
		s.clusters[c.GetName()] = c
	}
	for _, r := range latest {
		if !s.counts(r) {
			continue
		}
		uses, chart := s.charts[nameOf(r)], r.GetChart()
		i := slices.IndexFunc(uses, func(u *chartUse) bool { return u.Chart == chartName(r) })
		if i < 0 {
			i, uses = len(uses), append(uses, &chartUse{Chart: chartName(r), Version: chart.GetVersion(), AppVersion: chart.GetAppVersion(), name: chart.GetName()})
		}
		uses[i].Clusters = append(uses[i].Clusters, r.GetRelease().GetCluster())
		s.charts[nameOf(r)] = uses
	}
	for _, uses := range s.charts {
		slices.SortFunc(uses, func(a, b *chartUse) int {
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

// standing is what a list of several clusters adds to a release. Like Helm's
// keys, these all hold strings.
type standing struct {
	ClusterState    string    `json:"cluster_state,omitempty"`
	ClusterLastSeen time.Time `json:"cluster_last_seen,omitzero"`
	Skew            string    `json:"skew,omitempty"`
	NewestChart     string    `json:"newest_chart,omitempty"`
}

func (p *Printer) standing(s *Spread, r *flotillav1.Revision) standing {
	if s == nil {
		return standing{}
	}
	cluster := s.clusters[r.GetRelease().GetCluster()]
	shown := standing{ClusterState: cmp.Or(word(cluster.GetState()), "removed"), ClusterLastSeen: p.time(cluster.GetLastSeen())}
	uses := s.charts[nameOf(r)]
	if len(uses) < 2 || !s.counts(r) {
		return shown
	}
	newest := uses[0]
	switch shown.NewestChart = newest.Chart; {
	case newest.Chart == chartName(r):
		shown.Skew = "newest"
	case newest.name == r.GetChart().GetName() && compareVersions(r.GetChart().GetVersion(), newest.Version) < 0:
		shown.Skew = "behind"
	default:
		shown.Skew = "unlike"
	}
	return shown
}

func (s standing) skewCell() string {
	if s.Skew == "" || s.Skew == "newest" {
		return orDash(s.Skew)
	}
	return s.Skew + " " + s.NewestChart
}

func (p *Printer) stateCell(s standing) string {
	if s.ClusterState != "offline" || s.ClusterLastSeen.IsZero() {
		return s.ClusterState
	}
	return "offline since " + s.ClusterLastSeen.Format("2006-01-02 15:04") + " (" + duration.HumanDuration(max(0, p.Now().Sub(s.ClusterLastSeen))) + ")"
}

// Skew prints, for the release of each revision, which clusters have which chart.
func (p *Printer) Skew(revisions []*flotillav1.Revision, options ListOptions) error {
	if options.Short {
		return p.Releases(revisions, options)
	}
	type skewed struct {
		Name      string      `json:"name"`
		Namespace string      `json:"namespace"`
		Charts    []*chartUse `json:"charts"`
	}
	s := options.Spread
	releases := each(revisions, func(r *flotillav1.Revision) skewed {
		return skewed{r.GetRelease().GetName(), r.GetRelease().GetNamespace(), s.charts[nameOf(r)]}
	})
	return p.print(releases, func(w *page) {
		var rows [][]string
		for _, r := range releases {
			for _, use := range r.Charts {
				rows = append(rows, []string{r.Name, r.Namespace, use.Chart, use.AppVersion, strconv.Itoa(len(use.Clusters)), s.clustersCell(use.Clusters)})
			}
		}
		p.table(w, !options.NoHeaders, []string{"NAME", "NAMESPACE", "CHART", "APP VERSION", "COUNT", "CLUSTERS"}, rows)
	})
}

// clustersCell names a few clusters, first those whose absence may be why they lag.
func (s *Spread) clustersCell(clusters []string) string {
	const most = 6
	var away, online []string
	for _, name := range clusters {
		if state := s.clusters[name].GetState(); state == flotillav1.ClusterState_CLUSTER_STATE_ONLINE {
			online = append(online, name)
		} else {
			away = append(away, name+" ("+word(state)+")")
		}
	}
	names := slices.Concat(away, online)
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
}
