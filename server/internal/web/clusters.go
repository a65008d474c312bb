package web

import (
	"context"
	"slices"
	"time"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (s *site) listClusters(ctx context.Context) ([]*flotillav1.Cluster, error) {
	return collect(s.API.ListClusters(ctx, &flotillav1.ListClustersRequest{PageSize: 5000}))
}

func (s *site) clusters(v *visit) (page, error) {
	all, err := s.listClusters(v.ctx)
	var list struct {
		Fault    *fault
		Clusters []*flotillav1.Cluster
		Pager    pager
	}
	f, invalid := filterOf(v)
	if list.Fault = faultOf(invalid); list.Fault == nil {
		list.Clusters, list.Pager = paged(v, slices.DeleteFunc(all, func(c *flotillav1.Cluster) bool {
			return !f.mayKeep(c) || v.Query("state") != "" && v.Query("state") != present.State(c.GetState())
		}), 100)
	}
	return page{template: "clusters", Title: "Clusters", Section: "clusters", Refresh: 10 * time.Second, Data: list}, err
}

func (s *site) cluster(v *visit) (page, error) {
	name := v.r.PathValue("name")
	found, err := s.API.Clusters().GetCluster(v.ctx, &flotillav1.GetClusterRequest{Name: name})
	if err != nil {
		return page{}, err
	}
	all, err := collect(s.API.ListReleases(v.ctx, listReleases(name)))
	releases, place := paged(v, all, 200)
	live := s.checkUp(v, []*flotillav1.Cluster{found.GetCluster()}, [][]*flotillav1.Revision{releases})
	return page{template: "cluster", Title: name, Section: "clusters", Refresh: live.refresh(v, 10*time.Second), Data: struct {
		Cluster  *flotillav1.Cluster
		Releases []*flotillav1.Revision
		Health   checkup
		Pager    pager
	}{found.GetCluster(), releases, live, place}}, err
}
