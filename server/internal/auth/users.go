package auth

import (
	"context"
	"crypto/x509"
	"strings"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Users tells who a caller is. With only Tokens set, it knows no other credential.
type Users struct {
	Tokens *Tokens

	authority *Authority
	operator  operatorTLS
	issuers   issuers
	// open has the calls that rest on certificates.
	open openCalls
}

// NewUsers reads the files that the settings name. It calls no issuer.
func NewUsers(tokens *Tokens, authority *Authority, settings Settings, log hclog.Logger) (_ *Users, err error) {
	u := &Users{Tokens: tokens, authority: authority}
	if u.operator, err = loadOperatorTLS(settings, log); err != nil {
		return nil, err
	}
	if u.issuers, err = loadIssuers(settings, log); err != nil {
		return nil, err
	}
	return u, nil
}

// Identify returns the user whose credential a call carries, or
// problem.Unauthenticated. Of a token and a certificate, the token says who.
func (u *Users) Identify(ctx context.Context) (User, error) {
	scheme, token, _ := strings.Cut(authorizationOf(ctx), " ")
	hasToken, presented := strings.EqualFold(scheme, "bearer"), presentedBy(ctx)
	switch {
	case u.operator.required && len(presented) == 0:
		return User{}, problem.New(problem.Unauthenticated,
			"the server requires a client certificate of every user: add client-cert and client-key to the config, or give those flags")
	case hasToken && !u.operator.required:
		return u.bearer(ctx, token)
	case u.operator.clients == nil || len(presented) == 0:
		return User{}, problem.New(problem.Unauthenticated,
			"the call has no token, and no certificate that the server asks for: run flotilla login, set FLOTILLA_TOKEN, or give --config the server's admin.yaml")
	}
	holder, err := u.certified(presented)
	if err != nil || !hasToken {
		return holder, err
	}
	user, err := u.bearer(ctx, token)
	if err != nil {
		return User{}, err
	}
	user.Credential += " with " + holder.Credential
	user.terms = append(user.terms, holder.terms...)
	if user.Expires.IsZero() || holder.Expires.Before(user.Expires) {
		user.Expires = holder.Expires
	}
	return user, nil
}

func (u *Users) bearer(ctx context.Context, token string) (User, error) {
	if strings.Contains(token, ".") {
		return u.issuers.identify(ctx, token)
	}
	return u.Tokens.identify(ctx, token)
}

func presentedBy(ctx context.Context) []*x509.Certificate {
	caller, ok := peer.FromContext(ctx)
	if !ok {
		return nil
	}
	info, _ := caller.AuthInfo.(credentials.TLSInfo)
	return info.State.PeerCertificates
}
