package transport_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestAgentsOutlastTheServer(t *testing.T) {
	sites := []*site{newSite(t, fleet.GRPC), newSite(t, fleet.NATS)}
	config := shared.Server.AdminFile()
	before, err := os.ReadFile(config)
	fleettest.Check(t, err)

	// They start while it is away, and so redeem their tokens late.
	shared.Server.Kill()
	var agents []*fleet.Daemon
	for _, s := range sites {
		agents = append(agents, s.launch("--join", s.token))
		s.await(agents[len(agents)-1], "connected 0")
	}
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, 0} {
		fleettest.Check(t, shared.Server.Start(t.Context()))
		for _, s := range sites {
			s.awaitState("online")
		}
		if signal == 0 {
			break
		}
		fleettest.Check(t, shared.Server.Signal(signal))
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		err := shared.Server.Wait(ctx)
		cancel()
		if signal == syscall.SIGTERM && err != nil {
			t.Errorf("after SIGTERM the server ended with %v\n%s", err, shared.Server.LogTail())
		}
		for i, s := range sites {
			s.await(agents[i], "connected 0")
		}
	}
	if after, _ := os.ReadFile(config); string(after) != string(before) {
		t.Error("restarts changed admin.yaml")
	}
}

func TestAnotherServerAtTheSameAddress(t *testing.T) {
	joined := newSite(t, fleet.GRPC)
	agent := joined.launch("--join", joined.token)
	joined.awaitReady(agent)
	joined.stop(agent)
	newcomers := []*site{newSite(t, fleet.GRPC), newSite(t, fleet.NATS)}

	func() {
		shared.Server.Kill()
		defer func() { fleettest.Check(t, shared.Server.Start(t.Context())) }()
		stranger := *shared.Server.Daemon
		stranger.Command.Args = append(slices.Clone(stranger.Command.Args), "--data-dir", t.TempDir())
		defer func() { stranger.Kill() }()
		fleettest.Check(t, stranger.Start(t.Context()))

		for _, s := range newcomers {
			s.wantFailure(s.launch("--join", s.token), "another authority")
		}
		fleettest.Check(t, agent.Launch())
		fleettest.Eventually(t, func() error {
			if !strings.Contains(agent.LogTail(), "another authority") {
				return errors.New("the agent has not met the other server")
			}
			return nil
		})
	}()
	joined.awaitState("online")
}

func TestAgentOutlastsKubernetes(t *testing.T) {
	s, kubernetes := newSite(t, fleet.GRPC), shared.Cluster(fleet.Local)
	late := newSite(t, fleet.NATS)
	s.join(shortLease()...)
	func() {
		kubernetes.KillAPIServer()
		defer func() { fleettest.Check(t, kubernetes.StartAPIServer(t.Context())) }()
		late.launch("--join", late.token)
		// It can't renew its Lease, so it must stop working.
		s.awaitState("offline")
	}()
	s.awaitState("online")
	late.awaitState("online")
}
