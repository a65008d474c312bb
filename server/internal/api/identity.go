package api

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

// Identity is the IdentityService.
type Identity struct {
	flotillav1.UnimplementedIdentityServiceServer
	Certificates func() ([]*flotillav1.Certificate, error)
}

// WhoAmI implements flotillav1.IdentityServiceServer.
func (*Identity) WhoAmI(ctx context.Context, _ *flotillav1.WhoAmIRequest) (*flotillav1.WhoAmIResponse, error) {
	user := auth.CallingUser(ctx)
	response := &flotillav1.WhoAmIResponse{User: user.Name, Groups: user.Groups, Credential: user.Credential, Grants: user.Grants}
	if !user.Expires.IsZero() {
		response.Expires = timestamppb.New(user.Expires)
	}
	return response, nil
}

// ListCertificates implements flotillav1.IdentityServiceServer.
func (s *Identity) ListCertificates(context.Context, *flotillav1.ListCertificatesRequest) (*flotillav1.ListCertificatesResponse, error) {
	certificates, err := s.Certificates()
	return &flotillav1.ListCertificatesResponse{Certificates: certificates}, err
}
