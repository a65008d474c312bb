// Package web is the dashboard. It is a client of the server's own services, and
// calls them with its visitor's credential: it decides no permission, and reads
// no record but its sessions.
package web

import (
	"context"
	"crypto/x509"
	"html/template"
	"net/http"

	"github.com/hashicorp/go-hclog"
	lru "github.com/hashicorp/golang-lru/v2"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/web/session"
)

const (
	maxForm = 128 << 10
	// contentPolicy allows the dashboard's own files, and nothing inline.
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Parts are what the dashboard works with.
type Parts struct {
	// API is an in-process connection, for calls under auth.Relay.
	API               *client.Client
	Sessions, Tickets *session.Store
	// Admit judges the certificates that a browser's connection has shown.
	Admit func([]*x509.Certificate) error
	// Audit is told of each sign-in and sign-out.
	Audit func(context.Context, *flotillav1.AuditEntry)
	// Issuer is nil without OpenID Connect.
	Issuer *Issuer
	Log    hclog.Logger
}

type site struct {
	Parts
	pages    map[string]*template.Template
	censuses censuses
	healths  *lru.Cache[healthKey, health]
	// logins has an allowance for each address that signs in with the issuer.
	logins *lru.Cache[string, flowcontrol.PassiveRateLimiter]
}

// New returns the dashboard, to be served over TLS.
func New(parts Parts) (http.Handler, error) {
	files, edition, err := staticFiles()
	if err != nil {
		return nil, err
	}
	pages, err := parsePages(edition)
	if err != nil {
		return nil, err
	}
	s, mux := &site{Parts: parts, pages: pages}, http.NewServeMux()
	// These fail only for a size that is not positive.
	s.healths, _ = lru.New[healthKey, health](keptHealths)
	s.logins, _ = lru.New[string, flowcontrol.PassiveRateLimiter](keptAllowances)
	mux.Handle("GET /static/{file}", files)
	for pattern, h := range map[string]handler{
		"GET /signin":          s.signInPage,
		"POST /signin":         s.signIn,
		"GET /signin/oidc":     s.paced(s.leaveForIssuer),
		"GET /signin/callback": s.paced(s.returnFromIssuer),
		"POST /signout":        s.signOut,
	} {
		mux.Handle(pattern, s.serve(h))
	}
	const release = "GET /releases/{cluster}/{namespace}/{name}"
	for pattern, h := range map[string]handler{
		"GET /{$}":                     s.matrix,
		"GET /clusters":                s.clusters,
		"GET /clusters/{name}":         s.cluster,
		release:                        s.releaseObjects,
		release + "/history":           s.releaseHistory,
		release + "/diff":              s.releaseDiff,
		release + "/events":            s.releaseEvents,
		"GET /plans":                   s.findPlan,
		"GET /plans/{id}":              s.plan,
		"POST /plans/{id}/apply":       s.apply,
		"GET /rollouts":                s.rollouts,
		"GET /rollouts/{id}":           s.rollout,
		"POST /rollouts/{id}/{action}": s.steer,
		"GET /audit":                   s.audit,
		"/":                            func(*visit) (page, error) { return page{}, errNoPage() },
	} {
		mux.Handle(pattern, s.serve(s.signedIn(h)))
	}
	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(s.serve(func(*visit) (page, error) {
		return page{}, problem.New(problem.PermissionDenied, "the request came from another site, so nothing was done")
	}))
	return hardened(http.MaxBytesHandler(sameOrigin.Handler(mux), maxForm)), nil
}

func errNoPage() error { return problem.New(problem.NotFound, "the dashboard has no such page") }

// hardened sets no Strict-Transport-Security, which would bind every other port of the host.
func hardened(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
