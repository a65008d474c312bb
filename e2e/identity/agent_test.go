package identity_test

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/pki"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
)

func (s *server) add(cluster string) (joinToken string) {
	token, err := s.AddCluster(s.t.Context(), cluster)
	fleettest.Check(s.t, err)
	return token
}

// launch starts an agent that keeps its identity in a namespace.
func (s *server) launch(namespace, joinToken string, path fleet.Path) *fleet.Daemon {
	agent := s.Agent(namespace, "--join", joinToken, "--transport", string(path), "--namespace", namespace,
		"--kubeconfig", shared.Cluster(fleet.Local).Kubeconfig)
	return fleettest.Launch(s.t, agent)
}

// enrolled is one key, with a certificate of each authority.
type enrolled struct {
	user, issued pki.Pair
}

// enrol redeems a join token with the key of a user's certificate.
func (s *server) enrol(cluster, joinToken string, user pki.Pair) (enrolled, error) {
	token, err := jointoken.Parse(joinToken)
	if err != nil {
		return enrolled{}, err
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, keyPair(s.t, user).PrivateKey)
	if err != nil {
		return enrolled{}, err
	}
	response, err := agentv1.NewAgentServiceClient(s.dial()).Enrol(s.t.Context(),
		&agentv1.EnrolRequest{Cluster: cluster, Secret: token.GetSecret(), CertificateRequest: request})
	issued := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: response.GetCertificate()})
	return enrolled{user, pki.Pair{Cert: string(issued), Key: user.Key}}, err
}

// awaitLog repeats a call until the server has logged a text.
func (s *server) awaitLog(text string, call func()) {
	s.t.Helper()
	fleettest.Eventually(s.t, func() error {
		if call(); !strings.Contains(fleettest.Read(s.t, s.Server.Command.Log), text) {
			return fmt.Errorf("the server has not logged %q", text)
		}
		return nil
	})
}

func TestAgentsJoinAndRenewBesideTheOperatorsCertificates(t *testing.T) {
	t.Parallel()
	ca := pki.NewAuthority("operator")
	served, alice := ca.Server("flotilla"), ca.User("alice", time.Hour)
	dir := t.TempDir()
	f, err := fleet.Start(t.Context(), fleet.Options{Dir: dir, ServerArgs: []string{
		"--tls-cert", fleettest.File(t, served.Cert), "--tls-key", fleettest.File(t, served.Key), "--tls-client-ca", fleettest.File(t, ca.Cert), "--tls-verify", "--agent-cert-ttl", "5s",
	}})
	fleettest.Check(t, err)
	t.Cleanup(f.Stop)
	fleettest.Mentions(t, fleettest.NewTool(t, f.CLI).Fails("whoami"), "client-cert and client-key")
	f.CLI = f.CLI.WithEnv("FLOTILLA_CLIENT_CERT="+alice.Cert, "FLOTILLA_CLIENT_KEY="+alice.Key)
	s := attach(t, f)
	equal(t, whoami(s.admin).User, "admin")
	equal(t, whoami(s.showing(alice), "--ca-cert", ca.Cert).User, "cert:alice")
	stranger := pki.NewAuthority("operator").User("alice", time.Hour)
	fleettest.Mentions(t, s.showing(stranger, "FLOTILLA_TOKEN="+s.config.Token).Fails("whoami"), "not valid for this server")

	agents := map[string]*fleet.Daemon{}
	for _, path := range []fleet.Path{fleet.GRPC, fleet.NATS} {
		name := "renewing-" + string(path)
		agents[name] = s.launch(name, s.add(name), path)
	}
	for name, agent := range agents {
		// By the fourth, the first has expired.
		fleettest.Eventually(t, func() error {
			if log := fleettest.Read(t, agent.Command.Log); strings.Count(log, "got a certificate") < 4 {
				return fmt.Errorf("%s has not renewed three times:\n%s", name, log)
			}
			return nil
		})
		fleettest.Check(t, s.AwaitState(t.Context(), name, "online"))
	}
}

func TestAJoinTokenRedeemedAtOnceBindsOneKey(t *testing.T) {
	t.Parallel()
	s, ca := attach(t, shared), pki.NewAuthority("keys")
	token := s.add("contested")
	results := make([]error, 8)
	var redeeming sync.WaitGroup
	for i := range results {
		key := ca.User("any", time.Hour)
		redeeming.Go(func() { _, results[i] = s.enrol("contested", token, key) })
	}
	redeeming.Wait()
	won := 0
	for _, err := range results {
		if err == nil {
			won++
		} else {
			fleettest.Mentions(t, err.Error(), "already used")
		}
	}
	equal(t, won, 1)
}

func TestOfTwoAgentsWithOneTokenOneJoins(t *testing.T) {
	t.Parallel()
	s := attach(t, shared)
	token := s.add("twice")
	agents := []*fleet.Daemon{s.launch("twice-grpc", token, fleet.GRPC), s.launch("twice-nats", token, fleet.NATS)}
	fleettest.Check(t, s.AwaitState(t.Context(), "twice", "online"))
	fleettest.Eventually(t, func() error {
		logs := fleettest.Read(t, agents[0].Command.Log) + fleettest.Read(t, agents[1].Command.Log)
		if strings.Count(logs, "got a certificate") != 1 || !strings.Contains(logs, "already used") {
			return fmt.Errorf("want one agent admitted and one refused:\n%s", logs)
		}
		return nil
	})
}
