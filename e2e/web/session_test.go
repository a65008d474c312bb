package web_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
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

func TestOpenIDConnect(t *testing.T) {
	t.Parallel()
	admin(t).OK("access", "grant", "--user", "oidc:ada", "--role", "viewer")
	u := user{Tab: browser.NewTab(t), t: t}
	u.visit("/clusters")
	u.Activate("#oidc")
	u.Fill("#username", "ada")
	u.Fill("#password", "ada")
	u.Press("Enter")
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
