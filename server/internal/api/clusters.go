package api

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/cluster"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
)

const clusterPage = 500

// Clusters is the ClusterService.
type Clusters struct {
	flotillav1.UnimplementedClusterServiceServer
	registry *cluster.Registry
}

// NewClusters returns the ClusterService of a registry.
func NewClusters(registry *cluster.Registry) *Clusters { return &Clusters{registry: registry} }

// AddCluster implements flotillav1.ClusterServiceServer.
func (c *Clusters) AddCluster(ctx context.Context, request *flotillav1.AddClusterRequest) (*flotillav1.AddClusterResponse, error) {
	// Whoever has a join token can become the cluster, and labels decide what it is sent.
	where := request.GetName()
	if len(request.GetLabels()) > 0 {
		where = confine.Cluster
	}
	if err := access.Of(ctx).Need(access.Admin, where, confine.Cluster); err != nil {
		return nil, err
	}
	return c.registry.Add(ctx, request)
}

// ListClusters implements flotillav1.ClusterServiceServer.
func (c *Clusters) ListClusters(ctx context.Context, request *flotillav1.ListClustersRequest) (*flotillav1.ListClustersResponse, error) {
	selector, err := labels.Parse(request.GetSelector())
	if err != nil {
		return nil, problem.New(problem.Invalid, "the cluster selector %.200q is not valid: %w", request.GetSelector(), err)
	}
	if request.GetPageSize() < 0 {
		return nil, problem.New(problem.Invalid, "the page size %d is negative", request.GetPageSize())
	}
	size := paging.Size(request.GetPageSize(), clusterPage)
	response, rights := &flotillav1.ListClustersResponse{}, access.Of(ctx)
	all := rights.Everywhere(access.Viewer)
	for found, err := range c.registry.List(ctx, selector, request.GetPageToken()) {
		if err != nil {
			return nil, err
		}
		if !all && !rights.Sees(found) {
			continue
		}
		if len(response.Clusters) == size {
			response.NextPageToken = response.Clusters[size-1].GetName()
			break
		}
		response.Clusters = append(response.Clusters, found)
	}
	return response, nil
}

// GetCluster implements flotillav1.ClusterServiceServer.
func (c *Clusters) GetCluster(ctx context.Context, request *flotillav1.GetClusterRequest) (*flotillav1.GetClusterResponse, error) {
	if err := access.Of(ctx).Enter(request.GetName()); err != nil {
		return nil, err
	}
	found, err := c.registry.Get(ctx, request.GetName())
	return &flotillav1.GetClusterResponse{Cluster: found}, err
}

// LabelCluster implements flotillav1.ClusterServiceServer.
func (c *Clusters) LabelCluster(ctx context.Context, request *flotillav1.LabelClusterRequest) (*flotillav1.LabelClusterResponse, error) {
	labelled, err := c.registry.Label(ctx, request.GetName(), request.GetSet(), request.GetRemove())
	return &flotillav1.LabelClusterResponse{Cluster: labelled}, err
}

// RemoveCluster implements flotillav1.ClusterServiceServer.
func (c *Clusters) RemoveCluster(ctx context.Context, request *flotillav1.RemoveClusterRequest) (*flotillav1.RemoveClusterResponse, error) {
	if err := access.Of(ctx).Need(access.Admin, request.GetName(), confine.Cluster); err != nil {
		return nil, err
	}
	return &flotillav1.RemoveClusterResponse{}, c.registry.Remove(ctx, request.GetName())
}
