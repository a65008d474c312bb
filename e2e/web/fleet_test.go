package web_test

import (
	"encoding/json"
	"flag"
	"net/url"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/oidcserver"
)

var readme = flag.String("readme", "", "file for the README's screenshot")

func cell(cluster, release string) string {
	return `.matrix a[href="/releases/` + cluster + "/" + release + `"]`
}

func (u user) rows(want string) {
	u.t.Helper()
	u.Await(`[...document.querySelectorAll(".matrix tbody th span:first-child")].map(e => e.innerText).join(" ") === ` + strconv.Quote(want))
}

func TestMatrix(t *testing.T) {
	u := signedIn(t, scene(t))
	u.Shows(cell("nyc-1", "shop/shop"), "2.4.0", "failed")
	u.Shows(cell("fra-1", "shop/shop"), "2.4.0", "drifted")
	u.Shows(cell("sin-1", "shop/shop"), "2.3.0", "behind")
	u.Shows(cell("sfo-1", "shop/cart"), "suspended")
	u.Shows(cell("ams-1", "platform/metrics"), "0.9.4", "not ready")
	u.Shows(cell("fra-1", "platform/metrics") + ".good")
	u.Shows(cell("sin-1", "platform/metrics") + ".idle")
	u.Shows("#health", "1 not ready")
	u.Await(`/sin-1\s+offline \d+[sm]/.test(document.querySelector(".matrix").innerText)`)
	u.Shows("#tile-drifted", "1")
	u.Shows("#skew", "ingress", "4.13.0 on 4 clusters", "4.12.1 on 2 clusters")
	if *readme != "" {
		u.Resize(1100, 790)
		u.Screenshot(*readme)
		u.Resize(1280, 800)
	}
	u.inspect("matrix")

	u.Focus(cell("ams-1", "shop/cart"))
	u.Press("ArrowDown")
	u.Press("ArrowDown")
	u.Await(`document.activeElement.pathname === "/releases/nyc-1/shop/cart"`)
	u.Press("Tab")
	u.Await(`document.activeElement.pathname === "/clusters/sfo-1"`)
	u.Press("/")
	u.Fill(":focus", "FRA")
	u.Press("Enter")
	u.rows("fra-1")
	u.Activate("#tile-behind")
	u.rows("sfo-1 sin-1")
	u.Lacks(cell("sfo-1", "shop/cart"))
	for query, want := range map[string]string{
		"labels=region%3Deu": "ams-1 fra-1", "release=cart&labels=region!%3Deu": "nyc-1 sfo-1", "show=attention&release=shop/shop": "fra-1 nyc-1 sin-1", "show=offline": "sin-1",
	} {
		u.visit("/?" + query)
		u.rows(want)
	}
	u.visit("/?release-labels=team%3Dnobody")
	u.Shows("main", "Nothing matches")
	u.inspect("matrix-empty")
	u.visit("/?labels=%3D%3D")
	u.Shows("[role=alert]", "is not a label selector")

	u.visit("/clusters?state=offline")
	u.Activate(`tbody a`)
	u.Shows("main", "sin-1", "This cluster is offline", "shop-2.3.0")
	u.inspect("cluster-offline")
	u.visit("/clusters/ams-1")
	u.Shows("tbody", "not ready")
	u.inspect("cluster")
	u.visit("/clusters")
	u.Shows("tbody", "region=eu", "grpc")
	u.inspect("clusters")

	background := "getComputedStyle(document.body).backgroundColor"
	light := u.Await(background)
	u.Activate("#theme")
	u.Activate("#theme")
	u.visit("/nowhere")
	u.Shows("main", "Not found")
	u.Await(background + " !== " + strconv.Quote(light))
}

func TestRelease(t *testing.T) {
	u := signedIn(t, scene(t))
	u.Activate(cell("fra-1", "shop/shop"))
	u.Shows("#objects", "Deployment", "shop-fra-1", "ready")
	u.Shows("#drift", "data.mode: debug → fast", "kubectl-edit")
	u.Shows(".heading", "deployed", "drifted")
	u.inspect("objects")
	u.Activate(`.tabs a[href$="history"]`)
	u.Shows("tbody", "shop-2.3.0", "superseded")
	u.Shows(".heading", "deployed", "drifted")
	u.inspect("history")
	u.Activate(`tbody a[href*="diff"]`)
	u.Shows("main", "version: 2.3.0 → 2.4.0", "data.mode: live → fast", "data.password: (hidden)")
	u.Await(`!/first-secret|second-secret|Zmlyc3Qt|c2Vjb25k/.test(document.documentElement.outerHTML)`)
	u.inspect("diff")
	u.visit("/releases/fra-1/shop/shop/diff?from=2&to=1")
	u.Shows("main", "version: 2.4.0 → 2.3.0", "deleted")
	u.visit("/releases/fra-1/shop/shop/diff?from=9")
	u.Shows("[role=alert]", "revision 9")

	u.visit("/releases/nyc-1/shop/shop/events")
	u.Shows("#operation", "Upgrade", "failed", "not valid")
	u.inspect("events")
	u.visit("/releases/ams-1/platform/metrics")
	u.Shows(".heading", "deployed", "not ready")
	u.inspect("unready")
	u.Activate(`.tabs a[href$="events"]`)
	u.Shows("#operation", "Upgrade")
	u.Shows(".heading", "deployed", "not ready")
	u.visit("/releases/sin-1/shop/shop")
	u.Shows("main", "The live objects can’t be read", "offline")
	u.inspect("offline")
	u.visit("/releases/ams-1/shop/nothing")
	u.Shows("h1", "Not found")
}

func TestUsersTextStaysText(t *testing.T) {
	cli := scene(t)
	values := t.TempDir()
	text, err := json.Marshal(map[string]string{"site": "local", "notes": hostile, "mode": hostile})
	fleettest.Check(t, err)
	fleettest.Files{"values.json": string(text)}.Write(t, values)
	target := fleettest.NewTool(t, cli.With("--cluster", "local", "-n", "hostile"))
	target.OK("install", "odd", chart(t, "odd", "1.0.0"), "--create-namespace", "--set", "site=local")
	target.OK("upgrade", "odd", chart(t, "odd", "1.0.0"), "-f", filepath.Join(values, "values.json"), "--description", hostile)
	target.OK("suspend", "odd", "--reason", hostile)

	u, query := signedIn(t, cli), url.QueryEscape(hostile)
	for _, path := range []string{
		"/releases/local/hostile/odd", "/releases/local/hostile/odd/history", "/releases/local/hostile/odd/diff", "/audit?release=odd",
		"/?labels=" + query + "&cluster=" + query, "/clusters/" + url.PathEscape(hostile), "/audit?since=" + query,
	} {
		u.visit(path)
		u.Shows("main", "<img src=x onerror=alert(1)>")
		u.Lacks("main img, main script")
	}

	u.visit("/?cluster=%1B[")
	u.Shows("main", "Nothing matches")
	u.Await(`document.querySelector("[name=cluster]").placeholder === "Search by name"`)

	// An issuer chooses its users' names.
	token, err := provider.IDToken(t.Context(), hostile, oidcserver.Client, time.Hour)
	fleettest.Check(t, err)
	u.visit("/signin")
	u.Fill("[name=token]", token)
	u.Press("Enter")
	u.Shows(".user", "oidc:"+hostile)
	u.Shows("main", "Not allowed")
}
