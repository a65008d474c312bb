package auth

import (
	"context"
	"strings"

	"google.golang.org/grpc/metadata"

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
	return u.Tokens.identify(ctx, text)
}
