package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// waiting returns a rollout that awaits approval, and has changed nothing.
func waiting(t *testing.T, release string) string {
	t.Helper()
	return strings.TrimSpace(scene(t).OK("apply", plan(t, entry(t, release, "1.0.0", "ams-1"), "--approval"), "--detach"))
}

// post sends a form from the page that is open, as one that offered it would.
func (u user) post(url string) {
	u.t.Helper()
	u.Await(`document.body.appendChild(Object.assign(document.createElement("form"), {method: "post", action: ` + strconv.Quote(url) + `})).submit() ?? true`)
}

func TestViewer(t *testing.T) {
	t.Parallel()
	rollout := waiting(t, "viewed/viewed")
	u := signedIn(t, withToken(t, "vera", "--role", "viewer"))
	u.Lacks(`a[href="/audit"]`)
	u.visit("/releases/fra-1/shop/shop")
	u.Shows("#drift", "data.mode: (hidden)")
	u.Lacks(`#notes, a[href*="/diff"]`)
	u.inspect("viewer")
	for _, path := range []string{"/releases/fra-1/shop/shop/diff", "/audit", "/plans/p" + rollout[1:]} {
		u.visit(path)
		u.Shows("[role=alert]", "Not allowed", "vera")
	}
	u.inspect("denied")
	u.visit("/rollouts/" + rollout)
	u.Lacks(".heading button")
	u.post(site("/rollouts/" + rollout + "/approve"))
	u.Shows("h1", "Not allowed")
	fleettest.Mentions(t, admin(t).OK("audit", "--user", "vera", "-o", "json"), "create-ticket", "sign-in", "approve-rollout", "denied", `"127.0.0.1"`)
	fleettest.Mentions(t, admin(t).OK("rollout", "status", rollout), "awaiting approval")
}

func TestNamespaceDeployer(t *testing.T) {
	t.Parallel()
	own, other := waiting(t, "shop/till"), waiting(t, "platform/logs")
	// The sums that an admin has just been shown must not be reused.
	signedIn(t, admin(t)).Shows("#skew", "ingress")
	u := signedIn(t, withToken(t, "dana", "--role", "deployer", "-n", "shop", "--cluster-selector", "region in (eu,us)"))
	u.rows("ams-1 fra-1 nyc-1 sfo-1")
	u.Await(`!/ingress|platform|sin-1/.test(document.documentElement.outerHTML)`)
	u.Shows(cell("ams-1", "shop/shop") + ".good")
	u.inspect("deployer")
	u.visit("/releases/ams-1/shop/shop/diff")
	u.Shows("main", "data.mode: live → fast")
	for _, path := range []string{"/releases/ams-1/platform/metrics", "/clusters/sin-1", "/rollouts/" + other} {
		u.visit(path)
		u.Shows("h1", "Not allowed")
	}
	u.visit("/rollouts/" + own)
	u.Activate("#pause button")
	u.Shows("#standing", "paused")
}

func TestAnotherSiteCannotAct(t *testing.T) {
	t.Parallel()
	rollout := waiting(t, "forged/forged")
	// Another port of the same host is the hardest case: the browser sends the cookie.
	elsewhere := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><p>Elsewhere") }))
	defer elsewhere.Close()
	u := signedIn(t, admin(t))
	for _, path := range []string{"/rollouts/" + rollout + "/approve", "/signout"} {
		u.Open(elsewhere.URL)
		u.post(site(path))
		u.Shows("main", "came from another site")
	}
	u.visit("/rollouts/" + rollout + "/approve")
	u.Shows("h1", "Not found")
	u.visit("/rollouts/" + rollout)
	u.Shows("#standing", "awaiting approval")
}
