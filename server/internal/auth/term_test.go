package auth

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func viewer(name string) *flotillav1.CreateTokenRequest {
	return &flotillav1.CreateTokenRequest{Name: name, Grants: []*flotillav1.Grant{{Role: flotillav1.Role_ROLE_VIEWER}}}
}

// linger is a call that never ends by itself.
func linger(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestACallEndsWithItsToken(t *testing.T) {
	const revokedAfter = time.Minute + time.Second
	for name, c := range map[string]struct {
		revoker int
		lasts   time.Duration
		reason  string
	}{
		"revoked here":      {0, revokedAfter, "revoked"},
		"revoked elsewhere": {1, time.Minute + recheckEvery, "revoked"},
		"expired":           {-1, time.Hour, "expired"},
	} {
		s := newStore(t)
		synctest.Test(t, func(t *testing.T) {
			replicas, request := []*Tokens{NewTokens(s), NewTokens(s)}, viewer("ci")
			request.Ttl = durationpb.New(time.Hour)
			user := must(replicas[0].identify(t.Context(), must(replicas[1].Issue(t.Context(), "admin", request)).GetText()))
			if c.revoker >= 0 {
				time.AfterFunc(revokedAfter, func() { must(replicas[c.revoker].Revoke(t.Context(), "ci")) })
			}
			began := time.Now()
			err := user.While(t.Context(), linger)
			if !problem.Is(err, problem.Unauthenticated) || !strings.Contains(err.Error(), c.reason) || time.Since(began) != c.lasts {
				t.Errorf("%s: after %s: %v", name, time.Since(began), err)
			}
			if len(replicas[0].open.groups) > 0 {
				t.Errorf("%s: the call is still watched", name)
			}
		})
	}
}

func TestCallsShareOneRecheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checks := make(chan bool, 1000)
		user := User{terms: []term{{open: &openCalls{}, withdrawn: func(context.Context) error {
			checks <- true
			return nil
		}}}}
		ctx, cancel := context.WithTimeout(t.Context(), 3*recheckEvery+time.Second)
		defer cancel()
		for range 100 {
			go func() { _ = user.While(ctx, linger) }()
		}
		time.Sleep(time.Hour)
		if len(checks) != 3 {
			t.Errorf("%d checks", len(checks))
		}
	})
}

func TestATokenWithOnlyARoleHasItEverywhere(t *testing.T) {
	tokens := NewTokens(newStore(t))
	user := must(tokens.identify(t.Context(), must(tokens.Create(t.Context(), "old", storev1.Role_ROLE_DEPLOYER))))
	want := &flotillav1.Grant{Role: flotillav1.Role_ROLE_DEPLOYER}
	if len(user.Grants) != 1 || user.Grants[0].String() != want.String() || !user.Expires.IsZero() {
		t.Errorf("got %+v", user)
	}
}

func TestBadTokenRequests(t *testing.T) {
	tokens := NewTokens(newStore(t))
	requests := []*flotillav1.CreateTokenRequest{{Name: "no-grant"}, {Name: "past", Grants: viewer("").GetGrants(), Ttl: durationpb.New(-1)}}
	for _, name := range []string{"", "oidc:alice", "cert:alice", "system:admin", "Flotilla-Server", "flo_x", "a b", "a\n", "-a", strings.Repeat("a", 64)} {
		requests = append(requests, viewer(name))
	}
	for _, grant := range []*flotillav1.Grant{
		{}, {Role: 4}, {Role: 1, Clusters: []string{""}}, {Role: 1, Clusters: []string{"*"}}, {Role: 1, Namespaces: []string{""}},
		{Role: 1, ClusterSelector: " "}, {Role: 1, ClusterSelector: "a in"},
	} {
		requests = append(requests, &flotillav1.CreateTokenRequest{Name: "ci", Grants: []*flotillav1.Grant{grant}})
	}
	for _, request := range requests {
		if _, err := tokens.Issue(t.Context(), "admin", request); !problem.Is(err, problem.Invalid) {
			t.Errorf("%v gives %v", request, err)
		}
	}
}
