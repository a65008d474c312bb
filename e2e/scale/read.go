package scale

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// The sizes of a page, unless a request has its own.
const (
	releasesPage = 500
	clustersPage = 500
)

// query is a read of one site, which returns the number of items that it got and wanted.
type query struct {
	what, method string
	ask          func(context.Context, site) (got, want int, err error)
}

// read times queries by the server's own histogram, and then some whole commands.
func (r *run) read(ctx context.Context) error {
	releases, random := r.client.Releases(), rand.New(rand.NewPCG(1, 1))
	for _, q := range []query{
		{"one cluster's list", flotillav1.ReleaseService_ListReleases_FullMethodName, func(ctx context.Context, s site) (int, int, error) {
			page, err := releases.ListReleases(ctx, &flotillav1.ListReleasesRequest{Cluster: s.name()})
			return len(page.GetReleases()), min(r.Releases, releasesPage), err
		}},
		{"a release's history", flotillav1.ReleaseService_GetReleaseHistory_FullMethodName, func(ctx context.Context, s site) (int, int, error) {
			history, err := releases.GetReleaseHistory(ctx, &flotillav1.GetReleaseHistoryRequest{Release: s.release(0)})
			return len(history.GetRevisions()), 1 + r.upgrades, err
		}},
		{"the fleet's first page of releases", flotillav1.ReleaseService_ListReleases_FullMethodName, func(ctx context.Context, _ site) (int, int, error) {
			page, err := releases.ListReleases(ctx, &flotillav1.ListReleasesRequest{})
			return len(page.GetReleases()), min(r.total(), releasesPage), err
		}},
		{"the fleet's first page of clusters", flotillav1.ClusterService_ListClusters_FullMethodName, func(ctx context.Context, _ site) (int, int, error) {
			page, err := r.client.Clusters().ListClusters(ctx, &flotillav1.ListClustersRequest{PageSize: clustersPage})
			return len(page.GetClusters()), min(r.Agents, clustersPage), err
		}},
	} {
		p, err := r.measure(ctx, fmt.Sprintf("%s, %d times", q.what, r.Reads), func(ctx context.Context) error {
			for range r.Reads {
				if got, want, err := q.ask(ctx, site(random.IntN(r.Agents))); err != nil {
					return err
				} else if got != want {
					return fmt.Errorf("%s has %d items, and should have %d", q.what, got, want)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		mean, p99 := p.metrics.latency(q.method)
		r.judge(fmt.Sprintf("%s: 99%% in the server within (mean %.1f ms)", q.what, 1000*mean), 1000*p99, 100, "ms")
	}
	return r.commands(ctx)
}

func (r *run) commands(ctx context.Context) error {
	ref := site(r.Agents / 2).release(0)
	for _, args := range [][]string{
		{"list", "-A", "--cluster", ref.GetCluster()},
		{"history", ref.GetName(), "-n", ref.GetNamespace(), "--cluster", ref.GetCluster()},
		{"cluster", "list"},
		{"list", "-A"},
	} {
		if _, err := r.measure(ctx, "flotilla "+strings.Join(args, " "), func(ctx context.Context) error {
			_, err := r.fleet.CLI.Run(ctx, args...)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
