package web

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const sessionCookie = "session"

// cookieName includes the port, by which browsers don't keep cookies apart.
func (v *visit) cookieName(kind string) string {
	_, port, _ := net.SplitHostPort(v.r.Host)
	return "__Host-flotilla-" + kind + port
}

func (v *visit) cookie(kind string) string {
	cookie, err := v.r.Cookie(v.cookieName(kind))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie removes the cookie if it has no value. Lax lets a link from
// elsewhere, or the issuer's redirect, arrive signed in; no GET changes the fleet.
func (v *visit) setCookie(kind, value string, lifetime time.Duration) {
	cookie := &http.Cookie{Name: v.cookieName(kind), Value: value, Path: "/", Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode, MaxAge: -1}
	if value != "" {
		cookie.MaxAge = int(lifetime.Seconds()) + 1
	}
	http.SetCookie(v.w, cookie)
}

// local returns an address if it is on this site, and otherwise the first page's.
func local(address string) string {
	if !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") || strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || r == '\\' }) {
		return "/"
	}
	return address
}

// identify asks the server who has a proof, and makes the visit theirs.
func (s *site) identify(v *visit, proof *storev1.Proof) (err error) {
	v.ctx = auth.Relay(v.ctx, proof, v.r.RemoteAddr)
	v.Me, err = s.API.Identity().WhoAmI(v.ctx, &flotillav1.WhoAmIRequest{})
	v.visitor = sha256.Sum256(fmt.Append(nil, v.Me))
	return err
}

func (s *site) signedIn(h handler) handler {
	return func(v *visit) (page, error) {
		secret := v.cookie(sessionCookie)
		if secret == "" && v.r.Method == http.MethodGet && !v.refreshing() {
			return page{redirect: "/signin?next=" + url.QueryEscape(v.r.URL.RequestURI())}, nil
		}
		proof, err := s.Sessions.Get(v.ctx, secret)
		if errors.Is(err, store.ErrNotFound) {
			err = problem.New(problem.Unauthenticated, "your session has ended")
		}
		if err == nil {
			err = s.identify(v, proof)
		}
		if err != nil {
			return page{}, err
		}
		return h(v)
	}
}

type signInForm struct {
	Fault             *fault
	Next              string
	OIDC, Certificate bool
}

func (s *site) signInPage(v *visit) (page, error) {
	form := &signInForm{Next: local(v.r.FormValue("next")), OIDC: s.Issuer != nil, Certificate: len(v.certificates()) > 0}
	return page{template: "signin", Title: "Sign in", Data: form}, nil
}

// signInAgain is the page for a credential that is refused.
func (s *site) signInAgain(v *visit, why *fault) page {
	p, _ := s.signInPage(v)
	form := p.Data.(*signInForm)
	if v.Me, form.Fault, p.status = nil, why, why.status; v.r.Method == http.MethodGet && !strings.HasPrefix(v.r.URL.Path, "/signin") {
		form.Next = local(v.r.URL.RequestURI())
	}
	return p
}

// signIn takes a ticket, a token, or else the browser's certificate.
func (s *site) signIn(v *visit) (_ page, err error) {
	proof := auth.NewProof("", v.certificates())
	switch ticket, token := v.r.PostFormValue("ticket"), strings.TrimSpace(v.r.PostFormValue("token")); {
	case ticket != "":
		if proof, err = s.Tickets.Take(v.ctx, ticket); errors.Is(err, store.ErrNotFound) {
			err = problem.New(problem.Unauthenticated, "that link has been used or has expired: run `flotilla ui` again")
		}
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		err = problem.New(problem.Unauthenticated, "the token holds a character that no token has: check that it was copied whole")
	case token != "":
		proof.Authorization = "Bearer " + token
	}
	if err != nil {
		return page{}, err
	}
	return s.begin(v, proof, v.r.PostFormValue("next"))
}

// begin replaces the browser's session, if the server accepts the proof.
func (s *site) begin(v *visit, proof *storev1.Proof, next string) (page, error) {
	if err := s.identify(v, proof); err != nil {
		return page{}, err
	}
	var limit time.Time
	if v.Me.GetExpires() != nil {
		limit = v.Me.GetExpires().AsTime()
	}
	secret, expires, err := s.Sessions.Put(v.ctx, v.Me.GetUser(), proof, limit)
	if err != nil {
		return page{}, err
	}
	// An earlier session that can't be removed runs out by itself.
	_, _ = s.Sessions.Take(v.ctx, v.cookie(sessionCookie))
	v.setCookie(sessionCookie, secret, time.Until(expires))
	s.record(v, "sign-in")
	return page{redirect: local(next)}, nil
}

func (s *site) signOut(v *visit) (page, error) {
	proof, err := s.Sessions.Take(v.ctx, v.cookie(sessionCookie))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return page{}, err
	}
	if err == nil && s.identify(v, proof) == nil {
		s.record(v, "sign-out")
	}
	v.setCookie(sessionCookie, "", 0)
	return page{redirect: "/signin"}, nil
}

func (s *site) record(v *visit, action string) {
	s.Audit(v.ctx, &flotillav1.AuditEntry{
		User: v.Me.GetUser(), Credential: v.Me.GetCredential(), Source: v.source(), Action: action, Outcome: flotillav1.AuditOutcome_AUDIT_OUTCOME_SUCCEEDED,
	})
}
