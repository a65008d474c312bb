// Package login gets a user's ID token from an OpenID Connect issuer, keeps it,
// and renews it.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/flotilla-sh/flotilla/internal/issuer"
)

// Issuer is where a user logs in, and as which client.
type Issuer struct {
	URL          string `json:"url"`
	ClientID     string `json:"clientID"`
	ClientSecret string `json:"clientSecret,omitempty"`
	// CA is the PEM text of its authorities, or "" for the system's.
	CA     string   `json:"ca,omitempty"`
	Scopes []string `json:"scopes,omitempty"`
}

// provider is an issuer whose endpoints are known.
type provider struct {
	Issuer
	client *http.Client
	party  *issuer.Party
}

// discover also returns the context that makes the libraries use the issuer's client.
func (i Issuer) discover(ctx context.Context) (context.Context, *provider, error) {
	if err := issuer.CheckURL(i.URL); err != nil {
		return nil, nil, fmt.Errorf("--oidc-issuer %w", err)
	}
	client, err := issuer.Client(i.CA)
	if err != nil {
		return nil, nil, fmt.Errorf("--oidc-ca: %w", err)
	}
	ctx = oidc.ClientContext(ctx, client)
	party, err := issuer.Discover(ctx, i.URL, oauth2.Config{ClientID: i.ClientID, ClientSecret: i.ClientSecret, Scopes: i.Scopes})
	return ctx, &provider{Issuer: i, client: client, party: party}, err
}

// session checks an issuer's answer. The nonce is "" if none was sent.
func (p *provider) session(ctx context.Context, answer *oauth2.Token, nonce string) (Session, error) {
	text, expires, err := p.party.IDToken(ctx, answer, nonce)
	if err != nil {
		return Session{}, err
	}
	return Session{Issuer: &p.Issuer, Token: text, RefreshToken: answer.RefreshToken, RenewAt: renewal(expires)}, nil
}

// revoke makes a refresh token useless, if the issuer has a way to.
func (p *provider) revoke(ctx context.Context, refreshToken string) error {
	if p.party.RevocationURL == "" {
		return nil
	}
	form := url.Values{"token": {refreshToken}, "token_type_hint": {"refresh_token"}, "client_id": {p.ClientID}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.party.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if p.ClientSecret != "" {
		request.SetBasicAuth(url.QueryEscape(p.ClientID), url.QueryEscape(p.ClientSecret))
	}
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", p.URL, response.Status)
	}
	return nil
}

// refusal returns an issuer's reason without the rest of its answer, and whether
// it did refuse, as against fail.
func refusal(err error) (reason string, refused bool) {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err.Error(), false
	}
	status := answer.Response.StatusCode
	return strings.TrimSpace(fmt.Sprintf("%.80s %.300s", cmp.Or(answer.ErrorCode, answer.Response.Status), answer.ErrorDescription)),
		status < http.StatusInternalServerError && status != http.StatusTooManyRequests
}

func (p *provider) failed(err error) error {
	reason, _ := refusal(err)
	return fmt.Errorf("the login at %s failed: %s", p.URL, reason)
}
