// Package transport_test runs the built server and agents beside one real
// control plane, in which each test's agents keep to a namespace of their own.
package transport_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// patience only ends a test that hangs.
const patience = 2 * time.Minute

var shared *fleet.Fleet

func TestMain(m *testing.M) {
	os.Exit(fleettest.Main(m, fleet.Options{Paths: []fleet.Path{fleet.Local}}, &shared))
}

// site is a cluster that has been added. Its name is also its agents' namespace.
type site struct {
	t           *testing.T
	cli         fleettest.Tool
	path        fleet.Path
	name, token string
}

func newSite(t *testing.T, path fleet.Path) *site {
	s := &site{t: t, cli: fleettest.NewTool(t, shared.CLI), path: path, name: string(path) + "-" + strings.ToLower(rand.Text()[:8])}
	s.token = s.add()
	return s
}

// onBoth runs a test beside the others, on each carrier.
func onBoth(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for _, path := range []fleet.Path{fleet.GRPC, fleet.NATS} {
		t.Run(string(path), func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, path))
		})
	}
}

func (s *site) add(args ...string) (token string) {
	s.t.Helper()
	return fleettest.JSON[struct{ JoinToken string }](s.cli, append([]string{"cluster", "add", s.name}, args...)...).JoinToken
}

// launch starts an agent and doesn't wait for it.
func (s *site) launch(args ...string) *fleet.Daemon {
	s.t.Helper()
	agent := shared.Agent(s.name+"-"+rand.Text()[:4], append([]string{
		"--transport", string(s.path), "--kubeconfig", shared.Cluster(fleet.Local).Kubeconfig, "--namespace", s.name,
		"--max-retry-delay", "1s", "--leader-elect-retry-period", "400ms",
	}, args...)...)
	return fleettest.Launch(s.t, agent)
}

// join starts an agent with the site's token, and waits for its session.
func (s *site) join(args ...string) *fleet.Daemon {
	s.t.Helper()
	agent := s.launch(append([]string{"--join", s.token}, args...)...)
	s.await(agent, "connected 1")
	return agent
}

// reads reports whether one of the agent's gauges is as given, such as "standby 1".
func (s *site) reads(agent *fleet.Daemon, gauge string) bool {
	page, _ := agent.Probe(s.t.Context(), "/metrics")
	return strings.Contains(page, "\nflotilla_agent_"+gauge+"\n")
}

func (s *site) await(agent *fleet.Daemon, gauge string) {
	s.t.Helper()
	fleettest.Check(s.t, agent.Await(s.t.Context(), func(context.Context) error {
		if !s.reads(agent, gauge) {
			return fmt.Errorf("no %q among the metrics", gauge)
		}
		return nil
	}))
}

func (s *site) awaitReady(agent *fleet.Daemon) {
	s.t.Helper()
	fleettest.Check(s.t, agent.AwaitReady(s.t.Context()))
}

func (s *site) awaitState(state string) {
	s.t.Helper()
	fleettest.Check(s.t, shared.AwaitState(s.t.Context(), s.name, state))
}

func (s *site) exit(agent *fleet.Daemon) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	return agent.Wait(ctx)
}

// stop ends an agent as a kubelet would.
func (s *site) stop(agent *fleet.Daemon) {
	s.t.Helper()
	fleettest.Check(s.t, agent.Signal(syscall.SIGTERM))
	if err := s.exit(agent); err != nil {
		s.t.Fatalf("after SIGTERM the agent ended with %v\n%s", err, agent.LogTail())
	}
}

// wantFailure waits for an agent to fail, with the words in its last message.
func (s *site) wantFailure(agent *fleet.Daemon, words ...string) {
	s.t.Helper()
	if err := s.exit(agent); !errors.As(err, new(*exec.ExitError)) {
		s.t.Fatalf("the agent ended with %v, want a failure\n%s", err, agent.LogTail())
	}
	_, message, _ := strings.Cut(agent.LogTail(), "\nError: ")
	fleettest.Mentions(s.t, message, words...)
}
