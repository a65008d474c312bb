package issuer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// Party is a client of an issuer whose endpoints are known.
type Party struct {
	OAuth oauth2.Config
	// RevocationURL is "" if the issuer has none.
	RevocationURL string

	url      string
	verifier *oidc.IDTokenVerifier
}

// Discover completes a client's settings from what its issuer publishes. ctx
// carries the HTTP client, as by oidc.ClientContext.
func Discover(ctx context.Context, url string, client oauth2.Config) (*Party, error) {
	found, err := oidc.NewProvider(ctx, url)
	var offers struct {
		Scopes        []string `json:"scopes_supported"`
		RevocationURL string   `json:"revocation_endpoint"`
	}
	if err == nil {
		err = found.Claims(&offers)
	}
	if err != nil {
		return nil, fmt.Errorf("can't use the issuer %s: %.500s", url, err.Error())
	}
	if len(client.Scopes) == 0 {
		// Issuers refuse a login for a scope that they don't know.
		client.Scopes = slices.DeleteFunc([]string{"email", "profile", "groups", oidc.ScopeOfflineAccess}, func(scope string) bool {
			return !slices.Contains(offers.Scopes, scope) && (len(offers.Scopes) > 0 || scope == "groups")
		})
	}
	client.Scopes = slices.Compact(slices.Sorted(slices.Values(append([]string{oidc.ScopeOpenID}, client.Scopes...))))
	if client.Endpoint = found.Endpoint(); client.ClientSecret == "" {
		client.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &Party{OAuth: client, RevocationURL: offers.RevocationURL, url: url, verifier: found.Verifier(&oidc.Config{ClientID: client.ClientID})}, nil
}

// IDToken checks the one in an issuer's answer. The nonce is "" if none was sent.
func (p *Party) IDToken(ctx context.Context, answer *oauth2.Token, nonce string) (text string, expires time.Time, _ error) {
	if text, _ = answer.Extra("id_token").(string); text == "" {
		return "", expires, fmt.Errorf("%s gave no ID token: allow the scope openid for the client %s", p.url, p.OAuth.ClientID)
	}
	token, err := p.verifier.Verify(ctx, text)
	if err != nil {
		return "", expires, fmt.Errorf("the ID token of %s is not valid: %w", p.url, err)
	}
	if nonce != "" && token.Nonce != nonce {
		return "", expires, fmt.Errorf("the ID token of %s answers another login", p.url)
	}
	return text, token.Expiry, nil
}
