package view

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// standing is what a list of several clusters adds to a release. Like Helm's
// keys, these all hold strings.
type standing struct {
	ClusterState    string    `json:"cluster_state,omitempty"`
	ClusterLastSeen time.Time `json:"cluster_last_seen,omitzero"`
	Skew            string    `json:"skew,omitempty"`
	NewestChart     string    `json:"newest_chart,omitempty"`
}

func (p *Printer) standing(s *present.Spread, r *flotillav1.Revision) standing {
	if s == nil {
		return standing{}
	}
	cluster := s.Cluster(r.GetRelease().GetCluster())
	shown := standing{ClusterState: cmp.Or(present.Word(cluster.GetState()), "removed"), ClusterLastSeen: p.time(cluster.GetLastSeen())}
	shown.Skew, shown.NewestChart = s.Skew(r)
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
		Name      string              `json:"name"`
		Namespace string              `json:"namespace"`
		Charts    []*present.ChartUse `json:"charts"`
	}
	s := options.Spread
	releases := each(revisions, func(r *flotillav1.Revision) skewed {
		return skewed{r.GetRelease().GetName(), r.GetRelease().GetNamespace(), s.Charts(r)}
	})
	return p.print(releases, func(w *page) {
		var rows [][]string
		for _, r := range releases {
			for _, use := range r.Charts {
				rows = append(rows, []string{r.Name, r.Namespace, use.Chart, use.AppVersion, strconv.Itoa(len(use.Clusters)), clustersCell(s, use.Clusters)})
			}
		}
		p.table(w, !options.NoHeaders, []string{"NAME", "NAMESPACE", "CHART", "APP VERSION", "COUNT", "CLUSTERS"}, rows)
	})
}

// clustersCell names a few clusters, first those whose absence may be why they lag.
func clustersCell(s *present.Spread, clusters []string) string {
	var away, online []string
	for _, name := range clusters {
		if state := s.Cluster(name).GetState(); state == flotillav1.ClusterState_CLUSTER_STATE_ONLINE {
			online = append(online, name)
		} else {
			away = append(away, name+" ("+present.Word(state)+")")
		}
	}
	return Abridge(slices.Concat(away, online), shownNames)
}
