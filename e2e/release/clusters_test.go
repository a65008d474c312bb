package release_test

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

type cluster struct {
	Name, State string
	Labels      map[string]string
	LastSeen    *time.Time
}

// newAgent launches one more agent in the scope's cluster, with its identity in
// the scope's namespace, so that it knows nothing of the fleet's own.
func newAgent(t *testing.T, s *fleettest.Scope, token string) *fleet.Daemon {
	t.Helper()
	agent := shared.Agent(s.Namespace, "--join", token, "--transport", string(s.Path), "--kubeconfig", s.Kubeconfig, "--namespace", s.Namespace)
	return fleettest.Launch(t, agent)
}

func TestLifeOfACluster(t *testing.T) {
	t.Parallel()
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		cli, name := fleettest.NewTool(t, shared.CLI), s.Namespace
		added := fleettest.JSON[struct{ Name, JoinToken string }](cli, "cluster", "add", name, "--label", "tier=edge", "--label", "old=yes")
		if got := fleettest.JSON[cluster](cli, "cluster", "show", name); added.Name != name || got.State != "pending" {
			t.Errorf("added %s, and it shows as %+v", added.Name, got)
		}
		wantOneMessage(t, cli.Fails("cluster", "add", name), name, "exists")
		wantOneMessage(t, cli.Fails("install", "shop", storefront, "--cluster", name), name)

		agent := newAgent(t, s, added.JoinToken)
		fleettest.Check(t, shared.AwaitState(t.Context(), name, "online"))
		cli.OK("cluster", "label", name, "region=eu", "old-")
		got := fleettest.JSON[cluster](cli, "cluster", "show", name)
		if !maps.Equal(got.Labels, map[string]string{"tier": "edge", "region": "eu"}) || got.LastSeen == nil {
			t.Errorf("it shows as %+v", got)
		}

		cli.OK("cluster", "remove", name)
		if slices.ContainsFunc(fleettest.JSON[[]cluster](cli, "cluster", "list"), func(c cluster) bool { return c.Name == name }) {
			t.Error("it is still listed")
		}
		fleettest.Eventually(t, func() error {
			if _, err := agent.Probe(t.Context(), "/readiness"); err == nil {
				return errors.New("the removed cluster's agent is still ready")
			}
			return nil
		})
	}, fleet.GRPC, fleet.NATS)
}

func TestJoinTokenWorksOnce(t *testing.T) {
	t.Parallel()
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		second := newAgent(t, s, s.JoinToken)
		if err := second.Wait(ctx); !errors.As(err, new(*exec.ExitError)) {
			t.Fatalf("a second agent with a spent token ended with %v\n%s", err, second.LogTail())
		}
		fleettest.Mentions(t, second.LogTail(), "token", "used")

		s.Flotilla.OK("install", "app", settings(t))
		wantSetting(t, s, "default")
	}, fleet.GRPC, fleet.NATS)
}
