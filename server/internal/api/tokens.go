package api

import (
	"context"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
)

const tokenPage = 500

// Tokens is the TokenService.
type Tokens struct {
	flotillav1.UnimplementedTokenServiceServer
	Tokens *auth.Tokens
}

// CreateToken implements flotillav1.TokenServiceServer.
func (s *Tokens) CreateToken(ctx context.Context, request *flotillav1.CreateTokenRequest) (*flotillav1.CreateTokenResponse, error) {
	return s.Tokens.Issue(ctx, access.Of(ctx).Name(), request)
}

// ListTokens implements flotillav1.TokenServiceServer.
func (s *Tokens) ListTokens(ctx context.Context, request *flotillav1.ListTokensRequest) (*flotillav1.ListTokensResponse, error) {
	if request.GetPageSize() < 0 {
		return nil, problem.New(problem.Invalid, "the page size %d is negative", request.GetPageSize())
	}
	size := paging.Size(request.GetPageSize(), tokenPage)
	response := &flotillav1.ListTokensResponse{}
	for token, err := range s.Tokens.List(ctx, request.GetPageToken()) {
		if err != nil {
			return nil, err
		}
		if len(response.Tokens) == size {
			response.NextPageToken = response.Tokens[size-1].GetId()
			break
		}
		response.Tokens = append(response.Tokens, token)
	}
	return response, nil
}

// RevokeToken implements flotillav1.TokenServiceServer.
func (s *Tokens) RevokeToken(ctx context.Context, request *flotillav1.RevokeTokenRequest) (*flotillav1.RevokeTokenResponse, error) {
	revoked, err := s.Tokens.Revoke(ctx, request.GetIdOrName())
	return &flotillav1.RevokeTokenResponse{Revoked: revoked}, err
}
