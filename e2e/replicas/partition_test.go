package replicas_test

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// One replica reaches PostgreSQL and NATS through wires of its own, and loses both.
// So the others can't tell it to let its agent go, which still reaches it.
func TestAReplicaThatIsCutOffStepsAside(t *testing.T) {
	server := replicas.Servers[0]
	direct := server.Command.Args
	restart := func(args []string) {
		server.Kill()
		server.Command.Args = args
		fleettest.Check(t, server.Start(t.Context()))
	}
	defer restart(direct)

	wired := slices.Clone(direct)
	var wires []*fleet.Balancer
	for flag, target := range map[string]string{"--postgres-url": direct[slices.Index(direct, "--postgres-url")+1], "--nats-url": replicas.Brokers[0].URL} {
		u, err := url.Parse(target)
		fleettest.Check(t, err)
		wire, err := fleet.StartBalancer(t.Context(), []string{u.Host})
		fleettest.Check(t, err)
		defer wire.Close()
		u.Host, wires = wire.Addr, append(wires, wire)
		wired[slices.Index(wired, flag)+1] = u.String()
	}
	restart(wired)
	replicas.Balancer.Withdraw(replicas.Servers[1].Addr, replicas.Servers[2].Addr)
	defer replicas.Balancer.Withdraw()
	s := newSite(t, fleet.GRPC)
	if holder := s.holder(); holder != 0 {
		t.Fatalf("replica %d holds the cluster", holder)
	}

	for _, wire := range wires {
		wire.Close()
	}
	fleettest.Eventually(t, func() error {
		if _, err := server.Probe(t.Context(), "/readiness"); err == nil {
			return errors.New("the replica is still ready")
		}
		return nil
	})
	replicas.Balancer.Withdraw(server.Addr)
	fleettest.Eventually(t, func() error {
		if got := statusOf(t, replicas.CLI, s.name); replicas.Index(got.Replica) < 1 {
			return fmt.Errorf("the agent has not moved: %+v", got)
		}
		return nil
	})
	s.at(1).OK("install", "app", chart(t), "--create-namespace")
}
