package client

import (
	"context"
	"iter"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Identity returns the calls that tell who the caller and the server are.
func (c *Client) Identity() flotillav1.IdentityServiceClient {
	return flotillav1.NewIdentityServiceClient(c.conn)
}

// Tokens returns the calls on users' tokens.
func (c *Client) Tokens() flotillav1.TokenServiceClient {
	return flotillav1.NewTokenServiceClient(c.conn)
}

// ListTokens yields tokens as ListReleases yields releases.
func (c *Client) ListTokens(ctx context.Context, request *flotillav1.ListTokensRequest) iter.Seq2[*flotillav1.Token, error] {
	return pages(func(token string) ([]*flotillav1.Token, string, error) {
		response, err := c.Tokens().ListTokens(ctx, merged(request, &flotillav1.ListTokensRequest{PageToken: token}))
		return response.GetTokens(), response.GetNextPageToken(), err
	})
}
