package view

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestSkewAndOfflineClusters(t *testing.T) {
	now := time.Date(2026, 5, 4, 12, 0, 0, 0, time.UTC)
	on := func(cluster, name, chart, version string) *flotillav1.Revision {
		return &flotillav1.Revision{
			Release: &flotillav1.ReleaseRef{Cluster: cluster, Namespace: "shop", Name: name},
			Status:  flotillav1.Status_STATUS_DEPLOYED, Chart: &flotillav1.ChartSummary{Name: chart, Version: version},
		}
	}
	releases := []*flotillav1.Revision{
		on("a", "web", "web", "1.9.0"), on("b", "web", "web", "1.10.0"), on("c", "web", "fork", "odd"), on("gone", "web", "web", "3.0.0"),
		on("a", "db", "db", "2.0.0"), on("b", "db", "db", "2.0.0"), on("c", "db", "db", "1.0.0"),
	}
	releases[6].Status = flotillav1.Status_STATUS_UNINSTALLED
	online := flotillav1.ClusterState_CLUSTER_STATE_ONLINE
	spread := present.NewSpread(releases, []*flotillav1.Cluster{
		{Name: "a", State: flotillav1.ClusterState_CLUSTER_STATE_OFFLINE, LastSeen: timestamppb.New(now.Add(-72 * time.Hour))},
		{Name: "b", State: online}, {Name: "c", State: online},
	})
	var out strings.Builder
	p := &Printer{Out: &out, Now: func() time.Time { return now }}

	const away = "offline since 2026-05-01 12:00 (3d)"
	for i, want := range []string{
		"behind web-1.10.0, " + away, "newest, online", "unlike web-1.10.0, online", "-, removed", "-, " + away, "-, online", "-, online",
	} {
		if s := p.standing(spread, releases[i]); s.skewCell()+", "+p.stateCell(s) != want {
			t.Errorf("release %d stands as %+v, want %s", i, s, want)
		}
	}

	if err := p.Skew(spread.Skewed(releases), ListOptions{Spread: spread, NoHeaders: true}); err != nil {
		t.Fatal(err)
	}
	const want = "web shop web-1.10.0 1 b web shop web-1.9.0 1 a (offline) web shop fork-odd 1 c"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Errorf("got\n%s", &out)
	}
}
