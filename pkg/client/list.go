package client

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// ListReleases yields every release that the request selects, fetching pages as
// they are needed. An error ends the sequence.
func (c *Client) ListReleases(ctx context.Context, request *flotillav1.ListReleasesRequest) iter.Seq2[*flotillav1.Revision, error] {
	return pages(func(token string) ([]*flotillav1.Revision, string, error) {
		response, err := c.Releases().ListReleases(ctx, merged(request, &flotillav1.ListReleasesRequest{PageToken: token}))
		return response.GetReleases(), response.GetNextPageToken(), err
	})
}

// ListClusters yields clusters as ListReleases yields releases.
func (c *Client) ListClusters(ctx context.Context, request *flotillav1.ListClustersRequest) iter.Seq2[*flotillav1.Cluster, error] {
	return pages(func(token string) ([]*flotillav1.Cluster, string, error) {
		response, err := c.Clusters().ListClusters(ctx, merged(request, &flotillav1.ListClustersRequest{PageToken: token}))
		return response.GetClusters(), response.GetNextPageToken(), err
	})
}

// ListOperations yields operations as ListReleases yields releases.
func (c *Client) ListOperations(ctx context.Context, request *flotillav1.ListOperationsRequest) iter.Seq2[*flotillav1.Operation, error] {
	return pages(func(token string) ([]*flotillav1.Operation, string, error) {
		response, err := c.Operations().ListOperations(ctx, merged(request, &flotillav1.ListOperationsRequest{PageToken: token}))
		return response.GetOperations(), response.GetNextPageToken(), err
	})
}

// merged returns a copy of request, which may be nil, with the fields that page sets.
func merged[Request proto.Message](request, page Request) Request {
	both := page.ProtoReflect().New().Interface()
	proto.Merge(both, request)
	proto.Merge(both, page)
	return both.(Request)
}

func pages[Item any](fetch func(token string) (items []Item, next string, err error)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for token := ""; ; {
			items, next, err := fetch(token)
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if token = next; token == "" {
				return
			}
		}
	}
}
