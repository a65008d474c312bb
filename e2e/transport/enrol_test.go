package transport_test

import (
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestIdentityOutlastsTheAgentAndItsToken(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		first := s.join("--log-level", "trace")
		s.awaitReady(first)
		s.stop(first)
		s.awaitState("offline")

		// A token that is refused must not cost the identity that works.
		expired := s.add("--reissue", "--token-ttl", "1ms")
		s.wantFailure(s.launch("--join", expired), "token", "expired")

		s.await(s.launch(), "connected 1")
		s.awaitState("online")

		for _, daemon := range []*fleet.Daemon{first, shared.Server.Daemon} {
			log, err := os.ReadFile(daemon.Command.Log)
			fleettest.Check(t, err)
			if strings.Contains(string(log), s.token) {
				t.Errorf("the join token is in %s", daemon.Command.Log)
			}
		}
	})
}

func TestTokenIsRefusedToASecondKey(t *testing.T) {
	onBoth(t, func(_ *testing.T, s *site) {
		s.join()
		s.wantFailure(s.launch("--join", s.token, "--namespace", s.name+"-other"), "already used", "--reissue")
		s.awaitState("online")
	})
}

func TestRemovalEndsTheAgent(t *testing.T) {
	onBoth(t, func(_ *testing.T, s *site) {
		agent := s.join()
		s.cli.OK("cluster", "remove", s.name)
		s.wantFailure(agent, s.name, "removed")

		// The name is free again, but not for the old identity.
		old := s.token
		s.token = s.add()
		s.wantFailure(s.launch("--join", old), "not valid")
		s.join()
	})
}

func TestReissueReplacesTheKey(t *testing.T) {
	onBoth(t, func(_ *testing.T, s *site) {
		old := s.join()
		s.token = s.add("--reissue")
		s.awaitState("online")

		// As in a rolling update: the same namespace, and the old agent leads.
		s.join()
		s.wantFailure(old, "newer token")
		s.awaitState("online")
	})
}

func TestDamagedIdentityIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, fleet.GRPC)
	s.stop(s.join())
	secrets := shared.Cluster(fleet.Local).Client.CoreV1().Secrets(s.name)
	secret, err := secrets.Get(t.Context(), "flotilla-agent-"+s.name, metav1.GetOptions{})
	fleettest.Check(t, err)
	for entry := range secret.Data {
		secret.Data[entry] = []byte("edited")
	}
	_, err = secrets.Update(t.Context(), secret, metav1.UpdateOptions{})
	fleettest.Check(t, err)
	s.wantFailure(s.launch("--join", s.token), secret.Name, "damaged")
}

func TestAgentRefusesBadFlags(t *testing.T) {
	t.Parallel()
	s := newSite(t, fleet.GRPC)
	for want, args := range map[string][]string{
		"give --join":          {},
		"cut short":            {"--join", s.token[:len(s.token)-5]},
		"use grpc or nats":     {"--transport", "mqtt"},
		"no-such-file":         {"--kubeconfig", "no-such-file"},
		"Not_A_Namespace":      {"--namespace", "Not_A_Namespace"},
		"--concurrent":         {"--concurrent", "0"},
		"--min-retry-delay":    {"--min-retry-delay", "1h"},
		"lease-duration (7.5s": {"--leader-elect-lease-duration", "7500ms"},
	} {
		s.wantFailure(s.launch(args...), want)
	}
	s.awaitState("pending")
}
