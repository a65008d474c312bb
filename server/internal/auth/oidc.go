package auth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/flotilla-sh/flotilla/internal/issuer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	oidcPrefix = "oidc:"
	maxIDToken = 64 << 10
	// issuerSkew is how far ahead of the server's an issuer's clock may be.
	issuerSkew = 5 * time.Minute
)

// issuers are those that the server trusts, by URL.
type issuers map[string]*trustedIssuer

type trustedIssuer struct {
	IssuerSettings
	keys *issuerKeys
}

func (all issuers) identify(ctx context.Context, token string) (User, error) {
	if len(token) > maxIDToken {
		return User{}, problem.New(problem.Unauthenticated, "the ID token exceeds the limit of %d bytes", maxIDToken)
	}
	url, _, ok := issuer.Peek(token)
	if !ok {
		return User{}, problem.New(problem.Unauthenticated, "the token is neither one of this server's nor an ID token: check that it was copied whole")
	}
	trusted := all[url]
	if trusted == nil {
		return User{}, problem.New(problem.Unauthenticated, "the ID token's issuer %.200q is not one that the server trusts: see its --oidc-issuer", url)
	}
	payload, err := trusted.keys.verify(ctx, token)
	if err != nil {
		return User{}, err
	}
	user, err := trusted.userOf(payload)
	if err != nil {
		return User{}, problem.New(problem.Unauthenticated, "the ID token %w", err)
	}
	if trusted.Name == "" {
		for _, other := range all {
			theirs := func(name string) bool { return other.Name != "" && strings.HasPrefix(name, other.prefix()) }
			if theirs(user.Name) {
				return User{}, problem.New(problem.Unauthenticated, "the ID token names %s, which only the issuer %s may", user.Name, other.Name)
			}
			user.Groups = slices.DeleteFunc(user.Groups, theirs)
		}
	}
	return user, nil
}

func (t *trustedIssuer) prefix() string {
	if t.Name == "" {
		return oidcPrefix
	}
	return oidcPrefix + t.Name + ":"
}

// userOf judges the claims of a signed token. Its errors follow "the ID token".
func (t *trustedIssuer) userOf(payload []byte) (User, error) {
	var standard jwt.Claims
	var all claims
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	if json.Unmarshal(payload, &standard) != nil || decoder.Decode(&all) != nil || standard.Expiry == nil {
		return User{}, errors.New("has malformed claims, or no expiry")
	}
	expires := standard.Expiry.Time().UTC()
	switch {
	case !slices.ContainsFunc(t.Audiences, standard.Audience.Contains):
		return User{}, fmt.Errorf("is for the audience %.200q, which is not this server's", strings.Join(standard.Audience, ", "))
	case !time.Now().Before(expires):
		return User{}, fmt.Errorf("expired at %s: get a new one, or run flotilla login", expires.Format(time.RFC3339))
	case time.Until(standard.NotBefore.Time()) > issuerSkew:
		return User{}, errors.New("is not valid yet: check the server's clock")
	case t.UserClaim == "email" && !slices.Equal(all.values("email_verified"), []string{"true"}):
		return User{}, errors.New("has no verified email address: verify it with the issuer, and ask for the scope email")
	}
	for _, name := range slices.Sorted(maps.Keys(t.RequiredClaims)) {
		if !slices.Contains(all.values(name), t.RequiredClaims[name]) {
			return User{}, fmt.Errorf("lacks the value that the server requires in the claim %q", name)
		}
	}
	name, _ := all[t.UserClaim].(string)
	user := User{Credential: "ID token of " + t.URL, Expires: expires}
	if err := user.name(t.prefix(), name, all.values(t.GroupsClaim)); err != nil {
		return User{}, fmt.Errorf("names no user: its claim %q %w", t.UserClaim, err)
	}
	// An ID token is short-lived, and its holder has or can get the next. Told to
	// try again, a client that follows an operation comes back with it.
	user.terms = []term{{expires: expires, expired: problem.New(problem.Unavailable, "the ID token of %s expired during the call", user.Name)}}
	return user, nil
}

type claims map[string]any

// values returns a claim, or the items of one that is a list, as text.
func (c claims) values(name string) (texts []string) {
	items, isList := c[name].([]any)
	if !isList {
		items = []any{c[name]}
	}
	for _, item := range items {
		switch item.(type) {
		case string, bool, json.Number:
			texts = append(texts, fmt.Sprint(item))
		}
	}
	return texts
}
