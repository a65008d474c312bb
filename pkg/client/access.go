package client

import (
	"context"
	"iter"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Access returns the calls on bindings.
func (c *Client) Access() flotillav1.AccessServiceClient {
	return flotillav1.NewAccessServiceClient(c.conn)
}

// Audit returns the service of the audit log.
func (c *Client) Audit() flotillav1.AuditServiceClient {
	return flotillav1.NewAuditServiceClient(c.conn)
}

// ListAuditEntries yields the audit log, newest first, as ListReleases yields releases.
func (c *Client) ListAuditEntries(ctx context.Context, request *flotillav1.ListAuditEntriesRequest) iter.Seq2[*flotillav1.AuditEntry, error] {
	return pages(func(token string) ([]*flotillav1.AuditEntry, string, error) {
		response, err := c.Audit().ListAuditEntries(ctx, merged(request, &flotillav1.ListAuditEntriesRequest{PageToken: token}))
		return response.GetEntries(), response.GetNextPageToken(), err
	})
}
