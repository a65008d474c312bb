package oidcserver

import (
	"context"
	"slices"
	"time"

	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"
	"github.com/zitadel/oidc/v3/pkg/op"
)

// accounts is the example's storage, with our users' claims and our clients' settings.
type accounts struct {
	*storage.Storage
	users users
}

func newAccounts(known users) *accounts {
	clients := map[string]*storage.Client{SecretClient: storage.WebClient(SecretClient, ClientSecret, "https://127.0.0.1/signin/callback")}
	for _, id := range []string{Client, BriefClient} {
		clients[id] = storage.NativeClient(id, "http://127.0.0.1/callback", "https://127.0.0.1/signin/callback")
	}
	return &accounts{storage.NewStorageWithClients(known, clients), known}
}

func (a *accounts) GetClientByClientID(ctx context.Context, id string) (op.Client, error) {
	found, err := a.Storage.GetClientByClientID(ctx, id)
	return client{found}, err
}

func (a *accounts) SetUserinfoFromRequest(ctx context.Context, info *oidc.UserInfo, request op.IDTokenRequest, scopes []string) error {
	for name, value := range a.users.find(request.GetSubject()).Claims {
		info.AppendClaims(name, value)
	}
	return a.Storage.SetUserinfoFromRequest(ctx, info, request, scopes)
}

type client struct {
	op.Client
}

func (c client) GrantTypes() []oidc.GrantType {
	return append(slices.Clone(c.Client.GrantTypes()), oidc.GrantTypeDeviceCode)
}

func (c client) IDTokenLifetime() time.Duration {
	if c.GetID() == BriefClient {
		return BriefLifetime
	}
	return c.Client.IDTokenLifetime()
}

// ApplicationType lets every client return to any port on loopback.
func (client) ApplicationType() op.ApplicationType { return op.ApplicationTypeNative }

func (client) IDTokenUserinfoClaimsAssertion() bool { return true }

type users []User

func (u users) find(name string) User {
	if i := slices.IndexFunc(u, func(user User) bool { return user.Name == name }); i >= 0 {
		return u[i]
	}
	return User{}
}

func (u users) GetUserByID(id string) *storage.User {
	user := u.find(id)
	if user.Name == "" {
		return nil
	}
	return &storage.User{ID: id, Username: id, Password: id, Email: user.Email, EmailVerified: !user.Unverified}
}

func (u users) GetUserByUsername(name string) *storage.User { return u.GetUserByID(name) }

func (users) ExampleClientID() string { return storage.ServiceUserID }
