package identity_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/oidcserver"
)

// logIn runs flotilla login, has browse visit the page that it names, and
// returns the rest of its standard error.
func logIn(t *testing.T, cli fleettest.Tool, browse func(page string) error, args ...string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := cli.Command(ctx, append([]string{"login", "--no-browser"}, args...)...)
	pipe, err := cmd.StderrPipe()
	fleettest.Check(t, errors.Join(err, cmd.Start()))
	stderr := bufio.NewReader(pipe)
	prompt, _ := stderr.ReadString('\n')
	page, _ := stderr.ReadString('\n')
	if err := browse(strings.TrimSpace(page)); err != nil {
		t.Fatalf("%s%s%v", prompt, page, err)
	}
	rest, _ := io.ReadAll(stderr)
	return string(rest), cmd.Wait()
}

func (s *server) loginArgs(issuer *oidcserver.Server, clientID string) []string {
	return []string{s.config.Server, "--ca-cert", fleettest.File(s.t, s.config.CACert), "--oidc-issuer", issuer.URL, "--oidc-client-id", clientID, "--oidc-ca", fleettest.File(s.t, issuer.CA)}
}

// stored returns the one login beside a config file.
func stored(t *testing.T, configFile string) (path string, login struct{ RenewAt time.Time }) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(configFile), "logins", "*.json"))
	if len(paths) != 1 {
		t.Fatalf("the logins are %q", paths)
	}
	fleettest.Check(t, json.Unmarshal([]byte(fleettest.Read(t, paths[0])), &login))
	return paths[0], login
}

func TestLoginRenewsItselfUntilLogout(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t, alice())
	s := start(t, trusting(t, issuer)...)
	cli, config := newcomer(t)
	asAlice := func(page string) error { return issuer.LogIn(t.Context(), page, "alice") }
	stderr, err := logIn(t, cli, func(page string) error {
		address, err := url.Parse(page)
		fleettest.Check(t, err)
		equal(t, address.Query().Get("code_challenge_method"), "S256")
		stray, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address.Query().Get("redirect_uri")+"?code=x&state=y", nil)
		fleettest.Check(t, err)
		response, err := http.DefaultClient.Do(stray)
		fleettest.Check(t, err)
		equal(t, response.StatusCode, http.StatusBadRequest)
		return errors.Join(response.Body.Close(), asAlice(page))
	}, s.loginArgs(issuer, oidcserver.Client)...)
	if err != nil {
		t.Fatal(err, stderr)
	}
	equal(t, whoami(cli).User, "oidc:alice@example.com")

	// makeDue has the login renewed as if its ID token were about to expire.
	path, login := stored(t, config)
	makeDue := func() string {
		_, login := stored(t, config)
		due := strings.Replace(fleettest.Read(t, path), login.RenewAt.Format(time.RFC3339Nano), "2000-01-01T00:00:00Z", 1)
		write(t, path, due)
		return due
	}
	for _, private := range []string{path, config} {
		info, err := os.Stat(private)
		fleettest.Check(t, err)
		equal(t, info.Mode().Perm(), 0o600)
	}
	makeDue()
	var together errgroup.Group
	for range 6 {
		together.Go(func() error {
			_, err := cli.Run(t.Context(), "whoami")
			return err
		})
	}
	fleettest.Check(t, together.Wait())
	if _, renewed := stored(t, config); renewed.RenewAt.Before(login.RenewAt) {
		t.Errorf("the login is due at %s", renewed.RenewAt)
	}
	issuer.Down.Store(true)
	stolen := makeDue()
	cli.OK("whoami")
	issuer.Down.Store(false)

	cli.OK("logout")
	fleettest.Mentions(t, cli.Fails("whoami"), "flotilla login")
	// A copy serves until its ID token expires, but can't be renewed.
	write(t, path, stolen)
	cli.OK("whoami")
	equal(t, fleettest.Read(t, path), stolen)

	// The context has kept all that the next login needs.
	if stderr, err := logIn(t, cli, asAlice); err != nil {
		t.Fatal(err, stderr)
	}
}

func TestAnOperationIsFollowedPastItsIDToken(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t, alice())
	s := start(t, append(trusting(t, issuer), "--local-cluster", "local", "--kubeconfig", shared.Cluster(fleet.Local).Kubeconfig)...)
	s.bind("oidc:ops", "deployer")
	cli, _ := newcomer(t)
	stderr, err := logIn(t, cli, func(page string) error { return issuer.LogIn(t.Context(), page, "alice") }, s.loginArgs(issuer, oidcserver.BriefClient)...)
	if err != nil {
		t.Fatal(err, stderr)
	}
	// No controller runs, so the claim stays pending for longer than any ID token lasts.
	chart := fleettest.Chart(t, fleettest.Files{"templates/claim.yaml": `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`})
	fleettest.Mentions(t, cli.Fails("install", "slow", chart, "--cluster", "local", "--wait", "--timeout", (oidcserver.BriefLifetime+time.Second).String()), "not ready")

	issuer.Reset()
	fleettest.Eventually(t, func() error {
		if out, _ := cli.Run(t.Context(), "whoami"); !strings.Contains(out.Stderr, "the login has ended") {
			return errors.New(out.Stdout + out.Stderr)
		}
		return nil
	})
}

func TestDeviceLogin(t *testing.T) {
	t.Parallel()
	issuer := startIssuer(t, alice())
	s := start(t, trusting(t, issuer)...)
	for name, allow := range map[string]bool{"allowed": true, "denied": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cli, config := newcomer(t)
			stderr, err := logIn(t, cli, func(page string) error { return issuer.AnswerDevice(t.Context(), page, "alice", allow) },
				append(s.loginArgs(issuer, oidcserver.Client), "--device")...)
			if _, statErr := os.Stat(config); (err == nil) != allow || (statErr == nil) != allow {
				t.Fatal(err, statErr, stderr)
			}
			if allow {
				equal(t, whoami(cli).User, "oidc:alice@example.com")
			} else {
				fleettest.Mentions(t, stderr, "access_denied")
			}
		})
	}
}
