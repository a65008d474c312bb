package transport_test

import (
	"context"
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// With this Lease, a test passes only if nobody waits for it to expire.
func endlessLease() []string {
	return []string{"--leader-elect-lease-duration", "1h", "--leader-elect-renew-deadline", "30m"}
}

func shortLease() []string {
	return []string{"--leader-elect-lease-duration", "3s", "--leader-elect-renew-deadline", "2s"}
}

func TestReplicasShareATokenAndHandOver(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		args := append(endlessLease(), "--join", s.token)
		replicas := []*fleet.Daemon{s.launch(args...), s.launch(args...)}
		for _, replica := range replicas {
			s.awaitReady(replica)
		}
		leader, standby := replicas[0], replicas[1]
		if s.reads(leader, "standby 1") {
			leader, standby = standby, leader
		}
		if !s.reads(leader, "connected 1") || !s.reads(standby, "connected 0") {
			t.Fatalf("not exactly one replica is connected:\n%s%s", leader.LogTail(), standby.LogTail())
		}
		s.stop(leader)
		s.await(standby, "connected 1")
		s.awaitState("online")
	})
}

func TestRestartedAgentTakesItsLeaseBack(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		agent := s.join(endlessLease()...)
		agent.Kill()
		s.awaitState("offline")
		fleettest.Check(t, agent.Start(t.Context()))
		s.awaitState("online")
	})
}

func TestAgentOutlivesItsNamespace(t *testing.T) {
	t.Parallel()
	s, kube := newSite(t, fleet.GRPC), shared.Cluster(fleet.Local).Client
	agent := s.join(shortLease()...)
	s.awaitReady(agent)

	// The test plays the namespace controller.
	ctx, namespaces := t.Context(), kube.CoreV1().Namespaces()
	fleettest.Check(t, namespaces.Delete(ctx, s.name, metav1.DeleteOptions{}))
	fleettest.Check(t, agent.Await(ctx, func(ctx context.Context) error {
		if !s.reads(agent, "connected 0") {
			return errors.Join(errors.New("the agent still leads"),
				kube.CoreV1().Secrets(s.name).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}),
				kube.CoordinationV1().Leases(s.name).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
		}
		return nil
	}))
	namespace, err := namespaces.Get(ctx, s.name, metav1.GetOptions{})
	fleettest.Check(t, err)
	namespace.Spec.Finalizers = nil
	_, err = namespaces.Finalize(ctx, namespace, metav1.UpdateOptions{})
	fleettest.Check(t, err)

	s.await(agent, "connected 1")
	s.stop(agent)
	s.await(s.launch(), "connected 1")
}

func TestStandbyReplacesAFrozenLeader(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		frozen := s.join(shortLease()...)
		fleettest.Check(t, frozen.Pause())
		successor := s.join(endlessLease()...)

		fleettest.Check(t, frozen.Resume())
		s.await(frozen, "standby 1")
		s.await(frozen, "connected 0")
		s.await(successor, "connected 1")
		s.awaitState("online")
	})
}
