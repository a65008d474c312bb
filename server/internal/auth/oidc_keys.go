package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/singleflight"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	// keysFresh is how long a key that the issuer has withdrawn may still be trusted.
	keysFresh = 10 * time.Minute
	// keysPause keeps strangers' tokens from making the server flood the issuer.
	keysPause   = 2 * time.Second
	maxKeysSize = 1 << 20
)

// issuerKeys are an issuer's signing keys. They are first fetched for the first
// token, so that an issuer that is down holds up only its own users, and are
// kept through an outage. go-oidc's own set never drops a key, fetches for every
// bad signature, and reports an outage as one.
type issuerKeys struct {
	url    string
	client *http.Client
	log    hclog.Logger

	fetches singleflight.Group
	latest  atomic.Pointer[fetchedKeys]
}

type fetchedKeys struct {
	set oidc.StaticKeySet
	// at is the time of the last attempt, and err its failure.
	at  time.Time
	err error
}

// verify returns the payload of a token that the issuer has signed.
func (k *issuerKeys) verify(ctx context.Context, token string) (payload []byte, err error) {
	var keys *fetchedKeys
	// The second round finds a key that is new.
	for _, age := range []time.Duration{keysFresh, keysPause} {
		if keys, err = k.noOlderThan(ctx, age); err != nil {
			return nil, err
		}
		if payload, err = keys.set.VerifySignature(ctx, token); err == nil {
			return payload, nil
		}
	}
	if keys.err != nil {
		return nil, problem.New(problem.Unavailable, "the ID token can't be checked: the server can't get the keys of %s; its log says why", k.url)
	}
	return nil, problem.New(problem.Unauthenticated, "the ID token is not signed by a key of %s", k.url)
}

func (k *issuerKeys) noOlderThan(ctx context.Context, age time.Duration) (*fetchedKeys, error) {
	if keys := k.latest.Load(); keys != nil && time.Since(keys.at) < age {
		return keys, nil
	}
	select {
	case <-k.fetches.DoChan("", k.refresh):
		return k.latest.Load(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// refresh serves all who wait, so it ends by the client's timeout and not with any of them.
func (k *issuerKeys) refresh() (any, error) {
	set, err := k.fetch(oidc.ClientContext(context.Background(), k.client))
	if err != nil {
		k.log.Warn("can't get an issuer's keys", "issuer", k.url, "error", fmt.Sprintf("%.500s", err))
		if previous := k.latest.Load(); previous != nil {
			set = previous.set
		}
	}
	k.latest.Store(&fetchedKeys{set: set, at: time.Now(), err: err})
	return nil, err
}

func (k *issuerKeys) fetch(ctx context.Context) (set oidc.StaticKeySet, _ error) {
	provider, err := oidc.NewProvider(ctx, k.url)
	if err != nil {
		return set, err
	}
	var discovered oidc.ProviderConfig
	if err := provider.Claims(&discovered); err != nil {
		return set, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, discovered.JWKSURL, nil)
	if err != nil {
		return set, err
	}
	response, err := k.client.Do(request)
	if err != nil {
		return set, err
	}
	defer response.Body.Close()
	var published struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(io.LimitReader(response.Body, maxKeysSize)).Decode(&published); err != nil {
		return set, fmt.Errorf("%s: %s: %w", discovered.JWKSURL, response.Status, err)
	}
	for _, raw := range published.Keys {
		// A key of an unknown kind must not spoil the others.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			set.PublicKeys = append(set.PublicKeys, key.Key)
		}
	}
	if len(set.PublicKeys) == 0 {
		return set, errors.New(discovered.JWKSURL + " lists no signing key")
	}
	return set, nil
}
