package web_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/oidcserver"
	"github.com/flotilla-sh/flotilla/e2e/internal/pki"
)

func TestTicketAndSession(t *testing.T) {
	t.Parallel()
	cli := withToken(t, "tess", "--role", "viewer", "--ttl", "1h")
	link := fleettest.JSON[struct{ URL string }](cli, "ui").URL
	_, ticket, _ := strings.Cut(link, "#")
	u := user{browser.NewTab(t), t, cli}
	u.Open(link)
	u.Shows(".user", "tess")
	u.Await(`location.hash === "" && navigation.entries().every(entry => !entry.url.includes("#"))`)
	cookie := u.Cookies()[0]
	if !strings.HasPrefix(cookie.Name, "__Host-") || !cookie.Secure || !cookie.HTTPOnly || cookie.SameSite != "Lax" || time.Until(time.Unix(int64(cookie.Expires), 0)) > 61*time.Minute {
		t.Errorf("the cookie is %+v", cookie)
	}
	log, err := os.ReadFile(shared.Server.Command.Log)
	fleettest.Check(t, err)
	if told := string(log) + admin(t).OK("audit", "-o", "json"); strings.Contains(told, ticket) || strings.Contains(told, cookie.Value) {
		t.Error("a log holds the ticket or the cookie")
	}

	second := user{browser.NewTab(t), t, cli}
	second.Open(link)
	second.Shows("[role=alert]", "has been used")
	second.inspect("signin")

	// An open page notices by itself.
	u.visit("/rollouts")
	admin(t).OK("token", "revoke", "tess")
	u.Shows("[role=alert]", "revoked")
}

func (u user) logIn(name string) {
	u.t.Helper()
	u.Activate("#oidc")
	u.Fill("#username", name)
	u.Fill("#password", name)
	u.Press("Enter")
}

func TestOwnClientAtTheIssuer(t *testing.T) {
	t.Parallel()
	for secret, want := range map[string]string{oidcserver.ClientSecret: "oidc:ada", "mistyped": "The issuer gave no token"} {
		f := another(t, fleettest.Files{"issuer.pem": provider.CA}, "--oidc-issuer", provider.URL, "--oidc-ca", "issuer.pem",
			"--oidc-audience", oidcserver.Client, "--oidc-audience", oidcserver.SecretClient,
			"--dashboard-client-id", oidcserver.SecretClient, "--dashboard-client-secret", secret)
		u := user{Tab: browser.NewTab(t), t: t}
		u.Open("https://" + f.Server.Addr)
		u.logIn("ada")
		if strings.Contains(u.Shows("body", want), secret) {
			t.Error("the page has the client's secret")
		}

		secure := trusting(t, pki.Pair{Cert: fleettest.Admin(t, f.Server).CACert})
		for tries := 0; !strings.HasPrefix(fetch(t, secure, nil, "https://"+f.Server.Addr+"/signin/callback", nil), "429"); tries++ {
			if tries == 1000 {
				t.Fatal("returning from the issuer has no limit")
			}
		}
	}
}

func TestOpenIDConnect(t *testing.T) {
	t.Parallel()
	admin(t).OK("access", "grant", "--user", "oidc:ada", "--role", "viewer")
	u := user{Tab: browser.NewTab(t), t: t}
	u.visit("/clusters")
	u.logIn("ada")
	u.Shows(".user", "oidc:ada")
	u.Shows("h1", "Clusters")
	u.Activate("#signout")
	u.Shows("h1", "Sign in")
	u.visit("/")
	u.Shows("h1", "Sign in")

	u.visit("/signin/oidc")
	u.Focus("#username")
	u.visit("/signin/callback?code=any&state=another")
	u.Shows("[role=alert]", "not begun in this browser")
}

// It is not parallel, as it stops the server.
func TestSessionOutlivesItsServer(t *testing.T) {
	u := signedIn(t, admin(t))
	u.visit("/rollouts")
	shared.Server.Kill()
	u.Shows("#stale", "can’t be reached")
	u.inspect("unreachable")
	fleettest.Check(t, shared.Server.Start(t.Context()))
	u.Await(`document.querySelector("#stale").innerText === ""`)
	u.Shows(".user", "admin")
	for name := range agents {
		if name != "sin-1" {
			fleettest.Check(t, shared.AwaitState(t.Context(), name, "online"))
		}
	}
}
