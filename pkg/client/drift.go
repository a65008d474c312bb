package client

import (
	"context"
	"iter"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Drift returns the calls on drift and suspension.
func (c *Client) Drift() flotillav1.DriftServiceClient {
	return flotillav1.NewDriftServiceClient(c.conn)
}

// ListDrift yields stored reports as ListReleases yields releases.
func (c *Client) ListDrift(ctx context.Context, request *flotillav1.ListDriftRequest) iter.Seq2[*flotillav1.DriftReport, error] {
	return pages(func(token string) ([]*flotillav1.DriftReport, string, error) {
		response, err := c.Drift().ListDrift(ctx, merged(request, &flotillav1.ListDriftRequest{PageToken: token}))
		return response.GetReports(), response.GetNextPageToken(), err
	})
}
