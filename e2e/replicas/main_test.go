// Package replicas_test runs three replicas on real PostgreSQL and three real NATS
// servers, with the account in deploy/nats, beside one control plane. The tests
// run one after another. The fault suite has those that strike a rollout.
package replicas_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

var (
	replicas   *fleet.Replicas
	kubernetes *testbed.Cluster
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "flotilla-e2e-")
	if err == nil {
		err = run(m, dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err, "\nThe logs are in", dir)
		os.Exit(1)
	}
	_ = os.RemoveAll(dir)
}

func run(m *testing.M, dir string) (err error) {
	if kubernetes, err = testbed.Start(context.Background(), testbed.Options{Dir: filepath.Join(dir, "cluster")}); err != nil {
		return err
	}
	defer kubernetes.Stop()
	// Whatever waits for a lease, or for the sweep that goes by it, hangs.
	if replicas, err = fleet.StartReplicas(context.Background(), fleet.Options{Dir: dir, ServerArgs: []string{"--lease-duration", "1h"}}); err != nil {
		return err
	}
	defer replicas.Stop()
	if status := m.Run(); status != 0 {
		return fmt.Errorf("the tests ended with status %d", status)
	}
	return nil
}

// site is a cluster whose agent is online, and a namespace for one test.
type site struct {
	t               *testing.T
	name, namespace string
	token           string
	agent           *fleet.Daemon
}

// onBoth runs a test with an agent on each carrier.
func onBoth(t *testing.T, test func(*testing.T, *site)) {
	for _, path := range []fleet.Path{fleet.GRPC, fleet.NATS} {
		t.Run(string(path), func(t *testing.T) { test(t, newSite(t, path)) })
	}
}

func newSite(t *testing.T, path fleet.Path) *site {
	// The NATS account has users only for the first two names.
	s := &site{t: t, name: "edge-3", namespace: "test-" + strings.ToLower(rand.Text()[:10])}
	args := []string{"--transport", string(path), "--kubeconfig", kubernetes.Kubeconfig, "--namespace", "agent-" + s.namespace, "--max-retry-delay", "1s", "--drift-interval", "1s"}
	if path == fleet.NATS {
		s.name, args = "edge-1", slices.Concat(args, fleet.NATSLogin("edge-1"))
	}
	var err error
	s.token, err = replicas.AddCluster(t.Context(), s.name)
	fleettest.Check(t, err)
	s.agent = replicas.Agent(s.namespace, append(args, "--join", s.token)...)
	t.Cleanup(func() {
		s.agent.Kill()
		_, _ = replicas.CLI.Run(context.Background(), "cluster", "remove", s.name) // The test may have.
	})
	fleettest.Check(t, s.agent.Start(t.Context()))
	return s
}

// at returns the CLI, aimed past the balancer at one replica.
func (s *site) at(replica int) fleettest.Tool {
	return fleettest.NewTool(s.t, replicas.CLI.WithEnv(
		"FLOTILLA_SERVER="+replicas.Servers[replica%len(replicas.Servers)].Addr, "FLOTILLA_CLUSTER="+s.name, "FLOTILLA_NAMESPACE="+s.namespace))
}

type status struct{ Name, State, Transport, Replica, Refusal string }

func statusOf(t *testing.T, cli fleet.Program, name string) status {
	t.Helper()
	for _, cluster := range fleettest.JSON[[]status](fleettest.NewTool(t, cli), "cluster", "list") {
		if cluster.Name == name {
			return cluster
		}
	}
	return status{}
}

// holder waits for the cluster to be online, and returns the replica that has its session.
func (s *site) holder() (index int) {
	s.t.Helper()
	fleettest.Eventually(s.t, func() error {
		got := statusOf(s.t, replicas.CLI, s.name)
		if index = replicas.Index(got.Replica); index < 0 {
			return fmt.Errorf("no replica holds %+v", got)
		}
		return nil
	})
	return index
}
