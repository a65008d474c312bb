package identity_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/oidcserver"
)

type claims = map[string]any

func startIssuer(t *testing.T, users ...oidcserver.User) *oidcserver.Server {
	issuer := oidcserver.Start(users...)
	t.Cleanup(issuer.Close)
	return issuer
}

// trusting returns the flags of a server for an issuer of people.
func trusting(t *testing.T, issuer *oidcserver.Server) []string {
	return []string{
		"--oidc-issuer", issuer.URL, "--oidc-ca", fleettest.File(t, issuer.CA), "--oidc-user-claim", "email",
		"--oidc-audience", oidcserver.Client, "--oidc-audience", oidcserver.BriefClient,
	}
}

func alice() oidcserver.User {
	return oidcserver.User{Name: "alice", Email: "alice@example.com", Claims: claims{"groups": []string{"ops", "ci:main"}}}
}

func idToken(t *testing.T, issuer *oidcserver.Server, user string) string {
	token, err := issuer.IDToken(t.Context(), user, oidcserver.Client, time.Hour)
	fleettest.Check(t, err)
	return token
}

func TestIDTokensOfTwoIssuers(t *testing.T) {
	t.Parallel()
	people := startIssuer(t, alice(),
		oidcserver.User{Name: "eve", Email: "alice@example.com", Unverified: true},
		oidcserver.User{Name: "poser", Email: "ci:repo:acme/shop"})
	ci := startIssuer(t,
		oidcserver.User{Name: "repo:acme/shop", Claims: claims{"owner_id": 12345678, "protected": true, "ref": "main"}},
		oidcserver.User{Name: "repo:other/shop", Claims: claims{"owner_id": 7, "protected": true}})
	config := fmt.Sprintf(`issuers:
- name: ci
  issuer: %s
  caFile: %s
  audiences: [flotilla]
  groupsClaim: ref
  requiredClaims: {owner_id: 12345678, protected: true}
`, ci.URL, fleettest.File(t, ci.CA))
	s := start(t, append(trusting(t, people), "--oidc-config", fleettest.File(t, config))...)

	good := idToken(t, people, "alice")
	equal(t, whoami(s.bearing(good)), caller{User: "oidc:alice@example.com", Groups: []string{"oidc:ops"}, Grants: []grant{}})
	job := s.as("FLOTILLA_TOKEN_FILE=" + fleettest.File(t, idToken(t, ci, "repo:acme/shop")+"\r\n"))
	equal(t, whoami(job), caller{User: "oidc:ci:repo:acme/shop", Groups: []string{"oidc:ci:main"}, Grants: []grant{}})
	fleettest.Mentions(t, job.Fails("cluster", "add", "x"), "permission denied")
	s.bind("oidc:ci:main", "admin")
	job.OK("cluster", "add", "x")
	fleettest.Mentions(t, s.bearing(good).Fails("cluster", "add", "y"), "permission denied")

	foreign, err := people.IDToken(t.Context(), "alice", "another-service", time.Hour)
	fleettest.Check(t, err)
	old, err := people.IDToken(t.Context(), "alice", oidcserver.Client, -time.Minute)
	fleettest.Check(t, err)
	parts, others := strings.Split(good, "."), strings.Split(idToken(t, ci, "repo:acme/shop"), ".")
	const algNone = "eyJhbGciOiJub25lIn0"
	for token, reason := range map[string]string{
		foreign:                           "audience",
		old:                               "expired",
		idToken(t, people, "eve"):         "no verified email",
		idToken(t, people, "poser"):       "only the issuer ci may",
		idToken(t, ci, "repo:other/shop"): `"owner_id"`,
		idToken(t, startIssuer(t, alice()), "alice"): "not one that the server trusts",
		parts[0] + "." + others[1] + "." + parts[2]:  "not signed",
		algNone + "." + parts[1] + ".":               "not signed",
		parts[0] + "." + parts[1]:                    "copied whole",
	} {
		fleettest.Mentions(t, s.bearing(token).Fails("whoami"), reason)
	}
	if strings.Contains(fleettest.Read(t, s.Server.Command.Log), parts[2]) {
		t.Error("an ID token is in the log")
	}
}

func TestIssuerGoesDownAndChangesItsKey(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t, alice())
	issuer.Down.Store(true)
	s := start(t, trusting(t, issuer)...)
	s.admin.OK("whoami")
	old := s.bearing(idToken(t, issuer, "alice"))
	fleettest.Mentions(t, old.Fails("whoami"), "can't get the keys of "+issuer.URL)

	admitted := func(cli fleettest.Tool) {
		fleettest.Eventually(t, func() error {
			_, err := cli.Run(t.Context(), "whoami")
			return err
		})
	}
	issuer.Down.Store(false)
	admitted(old)
	issuer.Down.Store(true)
	old.OK("whoami")

	issuer.Down.Store(false)
	issuer.Reset()
	admitted(s.bearing(idToken(t, issuer, "alice")))
	fleettest.Mentions(t, old.Fails("whoami"), "not signed")
}
