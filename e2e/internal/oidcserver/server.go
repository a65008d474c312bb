// Package oidcserver runs an OpenID Connect issuer on loopback, over HTTPS. It
// is ZITADEL's provider library with that project's example storage and pages.
package oidcserver

import (
	"context"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
)

// The clients that a Server knows. Each may use every flow.
const (
	Client = "flotilla"
	// SecretClient must show ClientSecret. The others are public.
	SecretClient = "flotilla-web"
	ClientSecret = "known-to-the-server"
	// BriefClient's ID tokens last for BriefLifetime.
	BriefClient   = "flotilla-brief"
	BriefLifetime = 8 * time.Second
)

// User is an account.
type User struct {
	// Name is also the subject and the password.
	Name string
	// Email is verified unless Unverified is set.
	Email      string
	Unverified bool
	// Claims are added to the user's ID tokens.
	Claims map[string]any
}

// Server is a running issuer.
type Server struct {
	// URL is the issuer's, and CA the PEM text that its certificate is verified by.
	URL, CA string
	// Down makes it fail every request while it is set.
	Down atomic.Bool

	users users
	http  *httptest.Server

	mu      sync.Mutex
	storage *accounts
	handler http.Handler
}

// Start returns an issuer that the caller must close.
func Start(known ...User) *Server {
	s := &Server{users: known}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.URL = "https://" + s.http.Listener.Addr().String()
	s.Reset()
	s.http.StartTLS()
	s.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw}))
	return s
}

// Close stops the issuer.
func (s *Server) Close() { s.http.Close() }

// Reset gives the issuer another signing key, and makes it forget all logins.
func (s *Server) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.storage = newAccounts(s.users)
	s.handler = exampleop.SetupServer(s.URL, s.storage, slog.New(slog.DiscardHandler), false)
}

// serve takes one request at a time, as the example's storage is not safe for more.
func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if s.Down.Load() {
		http.Error(w, "down", http.StatusServiceUnavailable)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler.ServeHTTP(w, r)
}

// IDToken returns a user's token without a login, as a CI system hands one to a job.
func (s *Server) IDToken(ctx context.Context, user, audience string, lifetime time.Duration) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	client, err := s.storage.GetClientByClientID(ctx, Client)
	if err != nil {
		return "", err
	}
	request := &op.DeviceAuthorizationState{ClientID: audience, Subject: user, Scopes: []string{oidc.ScopeOpenID, oidc.ScopeEmail}}
	return op.CreateIDToken(ctx, s.URL, request, lifetime, "", "", s.storage, client)
}
