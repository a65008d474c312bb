package web

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/flotilla-sh/flotilla/internal/issuer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

const (
	loginCookie   = "login"
	loginPatience = 10 * time.Minute
	// One sign-in is two requests.
	loginBurst, loginsPerSecond = 60, 2
	keptAllowances              = 4096
)

// Issuer is where browsers sign in with OpenID Connect, and as which client.
type Issuer struct {
	URL, ClientID, ClientSecret string
	// HTTP trusts the issuer's certificate.
	HTTP *http.Client

	known atomic.Pointer[issuer.Party]
}

// party returns the client for a visit, and the context for its calls.
func (i *Issuer) party(v *visit) (context.Context, *issuer.Party, error) {
	if i == nil {
		return nil, nil, errNoPage()
	}
	ctx, known := oidc.ClientContext(v.ctx, i.HTTP), i.known.Load()
	if known == nil {
		var err error
		if known, err = issuer.Discover(ctx, i.URL, oauth2.Config{ClientID: i.ClientID, ClientSecret: i.ClientSecret}); err == nil {
			err = issuer.CheckURL(known.OAuth.Endpoint.AuthURL)
		}
		if err != nil {
			return nil, nil, problem.New(problem.Unavailable, "%w", err)
		}
		// A session ends with its ID token, so a refresh token would only be a risk.
		known.OAuth.Scopes = slices.DeleteFunc(known.OAuth.Scopes, func(scope string) bool { return scope == oidc.ScopeOfflineAccess })
		i.known.Store(known)
	}
	party := *known
	// The issuer refuses an address that is not registered with it.
	party.OAuth.RedirectURL = "https://" + v.r.Host + "/signin/callback"
	return ctx, &party, nil
}

// paced keeps a stranger from having the server call its issuer without end, which
// could get the dashboard's client throttled there for everybody.
func (s *site) paced(h handler) handler {
	return func(v *visit) (page, error) {
		allowance, ok := s.logins.Get(v.source())
		if !ok {
			allowance = flowcontrol.NewTokenBucketPassiveRateLimiter(loginsPerSecond, loginBurst)
			s.logins.Add(v.source(), allowance)
		}
		if !allowance.TryAccept() {
			return page{}, problem.New(problem.Limit, "too many sign-ins have come from your address: try again in a few seconds")
		}
		return h(v)
	}
}

// leaveForIssuer keeps the login's secrets in a cookie, so that any replica can
// finish it, and strangers can't make the server store anything.
func (s *site) leaveForIssuer(v *visit) (page, error) {
	_, party, err := s.Issuer.party(v)
	if err != nil {
		return page{}, err
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	v.setCookie(loginCookie, url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {v.Query("next")}}.Encode(), loginPatience)
	return page{redirect: party.OAuth.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier))}, nil
}

func (s *site) returnFromIssuer(v *visit) (page, error) {
	login, _ := url.ParseQuery(v.cookie(loginCookie))
	if login.Get("nonce") == "" || login.Get("state") != v.Query("state") {
		return page{}, problem.New(problem.Unauthenticated, "that sign-in was not begun in this browser, or took too long")
	}
	v.setCookie(loginCookie, "", 0)
	if refusal := v.Query("error"); refusal != "" {
		return page{}, problem.New(problem.Unauthenticated, "the issuer refused: %.80s %.300s", refusal, v.Query("error_description"))
	}
	ctx, party, err := s.Issuer.party(v)
	if err != nil {
		return page{}, err
	}
	answer, err := party.OAuth.Exchange(ctx, v.Query("code"), oauth2.VerifierOption(login.Get("verifier")))
	if err != nil {
		return page{}, problem.New(problem.Unauthenticated, "the issuer gave no token: %.300s", err.Error())
	}
	token, _, err := party.IDToken(ctx, answer, login.Get("nonce"))
	if err != nil {
		return page{}, problem.New(problem.Unauthenticated, "%w", err)
	}
	return s.begin(v, auth.NewProof("Bearer "+token, v.certificates()), login.Get("next"))
}
