package auth

import (
	"context"
	"strings"

	"google.golang.org/grpc/metadata"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Users tells who a caller is.
type Users struct {
	Tokens *Tokens
}

// Identify returns the user whose credential a call carries, or problem.Unauthenticated.
func (u *Users) Identify(ctx context.Context) (User, error) {
	scheme, text, _ := strings.Cut(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ","), " ")
	if !strings.EqualFold(scheme, "bearer") {
		return User{}, problem.New(problem.Unauthenticated, "the call has no token: give --config the server's admin.yaml, or set FLOTILLA_TOKEN")
	}
	token, err := u.Tokens.Verify(ctx, text)
	if err != nil {
		return User{}, err
	}
	return User{Name: token.GetName(), Credential: "token " + token.GetId(), Grants: []*flotillav1.Grant{{Role: flotillav1.Role(token.GetRole())}}}, nil
}
