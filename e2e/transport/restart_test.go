package transport_test

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestAgentsOutlastTheServer(t *testing.T) {
	sites := []*site{newSite(t, fleet.GRPC), newSite(t, fleet.NATS)}
	config := filepath.Join(shared.Server.DataDir, "admin.yaml")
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
