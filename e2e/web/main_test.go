// Package web_test uses the dashboard of a real server in headless Chromium. Its
// clusters are real agents that share one control plane, whose Pods kwok simulates.
package web_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/chromium"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/oidcserver"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const hostile = `"'><img src=x onerror=alert(1)><script>alert(1)</script>{{.}}`

var (
	shared   *fleet.Fleet
	provider *oidcserver.Server
	browser  *chromium.Browser
	// dir lasts as long as the tests.
	dir    string
	agents = map[string]*fleet.Daemon{}
)

func TestMain(m *testing.M) {
	status, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func run(m *testing.M) (_ int, err error) {
	if dir, err = os.MkdirTemp("", "flotilla-web-"); err != nil {
		return 1, err
	}
	defer os.RemoveAll(dir)
	provider = oidcserver.Start(oidcserver.User{Name: "ada"}, oidcserver.User{Name: hostile})
	defer provider.Close()
	issuerCA := filepath.Join(dir, "issuer.pem")
	if err := os.WriteFile(issuerCA, []byte(provider.CA), 0o600); err != nil {
		return 1, err
	}
	if browser, err = chromium.Start(context.Background(), dir); err != nil {
		return 1, err
	}
	defer browser.Close()
	defer func() {
		for _, agent := range agents {
			agent.Kill()
		}
	}()
	return fleettest.Main(m, fleet.Options{
		Paths: []fleet.Path{fleet.Local}, ControlPlane: testbed.Options{Workloads: true},
		ServerArgs: []string{"--oidc-issuer", provider.URL, "--oidc-audience", oidcserver.Client, "--oidc-ca", issuerCA},
	}, &shared), nil
}

// user is someone with the CLI and a browser.
type user struct {
	*chromium.Tab
	t   *testing.T
	cli fleettest.Tool
}

func site(path string) string { return "https://" + shared.Server.Addr + path }

func admin(t *testing.T) fleettest.Tool { return fleettest.NewTool(t, shared.CLI) }

// signedIn opens the link that flotilla ui prints.
func signedIn(t *testing.T, cli fleettest.Tool) user {
	t.Helper()
	u := user{browser.NewTab(t), t, cli}
	u.Open(strings.TrimSpace(cli.OK("ui", "--print")))
	u.Shows("h1", "Fleet")
	return u
}

// withToken returns the CLI of a new token.
func withToken(t *testing.T, name string, grant ...string) fleettest.Tool {
	t.Helper()
	created := fleettest.JSON[struct{ Token string }](admin(t), append([]string{"token", "create", name}, grant...)...)
	return fleettest.NewTool(t, shared.CLI.WithEnv("FLOTILLA_TOKEN="+created.Token))
}

func (u user) visit(path string) {
	u.t.Helper()
	u.Open(site(path))
}

func id(cli fleettest.Tool, args ...string) string {
	return fleettest.JSON[struct{ ID string }](cli, args...).ID
}

var gallery = flag.String("gallery", "", "folder for a screenshot of each page, light, dark and narrow")

// inspect checks that the page fits a narrow window and labels its controls.
func (u user) inspect(name string) {
	u.t.Helper()
	u.Await(`[...document.querySelectorAll("input:not([type=hidden]), select")].every(e => e.labels.length) && document.querySelectorAll("h1").length === 1`)
	shoot := func(variant string) {
		if *gallery != "" {
			u.Screenshot(filepath.Join(*gallery, name+"-"+variant+".png"))
		}
	}
	shoot("light")
	u.Prefer("dark")
	shoot("dark")
	u.Prefer("light")
	u.Resize(390, 800)
	shoot("narrow")
	u.Await("innerWidth === 390 && document.documentElement.scrollWidth <= 390")
	u.Resize(1280, 800)
}
