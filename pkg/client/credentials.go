package client

import (
	"context"
	"crypto/tls"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/builtinca"
	"github.com/flotilla-sh/flotilla/internal/pemtext"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// TokenSource supplies a token that changes, such as an ID token.
type TokenSource interface {
	// Token is asked before each call, perhaps by several at once.
	Token(ctx context.Context) (string, error)
}

func (c Config) tls() (*tls.Config, error) {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CACert != "" {
		if secure.RootCAs = pemtext.Pool([]byte(c.CACert)); secure.RootCAs == nil {
			return nil, problem.New(problem.Invalid, "ca-cert holds no PEM certificate")
		}
		if builtinca.In([]byte(c.CACert)) {
			secure.NextProtos = []string{"h2", builtinca.Protocol}
		}
	}
	if (c.ClientCert == "") != (c.ClientKey == "") {
		return nil, problem.New(problem.Invalid, "client-cert and client-key need each other")
	}
	if c.ClientCert != "" {
		pair, err := pemtext.KeyPair([]byte(c.ClientCert), []byte(c.ClientKey))
		if err != nil {
			return nil, problem.New(problem.Invalid, "client-cert and client-key: %w", err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	return secure, nil
}

type bearer struct {
	token  string
	source TokenSource
}

func (b bearer) GetRequestMetadata(ctx context.Context, _ ...string) (_ map[string]string, err error) {
	token := b.token
	if b.source != nil {
		if token, err = b.source.Token(ctx); err != nil {
			// Followers try again after Unavailable, and gRPC lets few other codes through.
			if !problem.Is(err, problem.Unavailable) {
				err = problem.New(problem.Unauthenticated, "%w", err)
			}
			return nil, problem.ToStatus(err)
		}
	}
	if token = strings.TrimSpace(strings.TrimPrefix(token, "\ufeff")); token == "" {
		return nil, nil
	}
	// gRPC would fail the call too, but with a message that doesn't say why.
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, problem.ToStatus(problem.New(problem.Unauthenticated, "the token holds a character that no token has: check that it was copied whole"))
	}
	return map[string]string{"authorization": "Bearer " + token}, nil
}

func (bearer) RequireTransportSecurity() bool { return true }
