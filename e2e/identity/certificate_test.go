package identity_test

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/pki"
	"github.com/flotilla-sh/flotilla/pkg/client"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (s *server) showing(p pki.Pair, env ...string) fleettest.Tool {
	return s.as(append(env, "FLOTILLA_CLIENT_CERT="+fleettest.File(s.t, p.Cert), "FLOTILLA_CLIENT_KEY="+fleettest.File(s.t, p.Key))...)
}

func keyPair(t *testing.T, p pki.Pair) tls.Certificate {
	pair, err := tls.X509KeyPair([]byte(p.Cert), []byte(p.Key))
	fleettest.Check(t, err)
	return pair
}

// mount replaces the files under dir/data at once, as a kubelet does a Secret's.
func mount(t *testing.T, dir string, served pki.Pair) {
	next := t.TempDir()
	write(t, filepath.Join(next, "tls.crt"), served.Cert)
	write(t, filepath.Join(next, "tls.key"), served.Key)
	fleettest.Check(t, os.Symlink(next, filepath.Join(dir, "next")))
	fleettest.Check(t, os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "data")))
}

func TestCertificatesIdentifyUsers(t *testing.T) {
	t.Parallel()
	ca := pki.NewAuthority("people")
	trusted := fleettest.File(t, ca.Cert)
	s := start(t, "--tls-client-ca", trusted)
	alice := ca.User("alice", time.Hour, "ops")
	equal(t, whoami(s.showing(alice)), caller{User: "cert:alice", Groups: []string{"cert:ops"}, Grants: []grant{}})
	fleettest.Mentions(t, s.showing(alice).Fails("cluster", "add", "x"), "permission denied")
	equal(t, whoami(s.showing(alice, "FLOTILLA_TOKEN="+s.config.Token)).User, "admin")

	for reason, refused := range map[string]pki.Pair{
		"unknown authority": pki.NewAuthority("people").User("alice", time.Hour),
		"expired":           ca.User("alice", -time.Minute),
		"key usage":         ca.Server("alice"),
		"common name":       ca.User("", time.Hour, "ops"),
	} {
		fleettest.Mentions(t, s.showing(refused).Fails("whoami"), reason)
	}

	s.bind("cert:ops", "viewer")
	ended := s.hold("", keyPair(t, alice))
	next := pki.NewAuthority("others")
	write(t, trusted, next.Cert)
	ended(codes.Unauthenticated, "unknown authority")
	equal(t, whoami(s.showing(next.User("bob", time.Hour))).User, "cert:bob")
}

func TestOperatorsCertificateIsServedAndReloaded(t *testing.T) {
	t.Parallel()
	first, second, dir := pki.NewAuthority("first"), pki.NewAuthority("second"), t.TempDir()
	mount(t, dir, first.Server("one"))
	s := start(t, "--tls-cert", filepath.Join(dir, "data", "tls.crt"), "--tls-key", filepath.Join(dir, "data", "tls.key"))
	s.admin.OK("whoami", "--ca-cert", first.Cert)
	fleettest.Mentions(t, s.admin.Fails("whoami", "--ca-cert", second.Cert), "unknown authority")

	// A certificate without its key, as in the middle of a copy, changes nothing.
	renewed := second.Server("two")
	mount(t, dir, pki.Pair{Cert: renewed.Cert, Key: first.Key})
	s.awaitLog("keeping what the files held", func() { s.admin.OK("whoami", "--ca-cert", first.Cert) })
	mount(t, dir, renewed)
	fleettest.Eventually(t, func() error {
		_, err := s.CLI.Run(t.Context(), "whoami", "--ca-cert", second.Cert)
		return err
	})

	c, err := client.New(s.config)
	fleettest.Check(t, err)
	defer c.Close()
	listed, err := c.Identity().ListCertificates(t.Context(), &flotillav1.ListCertificatesRequest{})
	fleettest.Check(t, err)
	if all := listed.GetCertificates(); len(all) != 3 || all[2].GetSubject() != "CN=two" ||
		all[2].GetUse() != flotillav1.CertificateUse_CERTIFICATE_USE_OPERATOR || !all[2].GetExpires().AsTime().Equal(keyPair(t, renewed).Leaf.NotAfter) {
		t.Errorf("the certificates are %v", all)
	}
}

func TestNeitherAuthoritySpeaksForTheOther(t *testing.T) {
	t.Parallel()
	ca := pki.NewAuthority("people")
	trusted := fleettest.File(t, ca.Cert)
	s := start(t, "--tls-client-ca", trusted)
	agent, err := s.enrol("edge", s.add("edge"), ca.User("edge", time.Hour))
	fleettest.Check(t, err)

	// The operator's authority has signed the cluster's name, and the very key that is bound to it.
	stream, err := agentv1.NewAgentServiceClient(s.dial(keyPair(t, agent.user))).Connect(t.Context())
	if err == nil {
		_, err = stream.Recv()
	}
	equal(t, status.Code(err), codes.Unauthenticated)
	fleettest.Mentions(t, err.Error(), "agent's certificate")

	write(t, trusted, ca.Cert+s.config.CACert)
	s.awaitLog("reloaded", func() { s.showing(agent.user).OK("whoami") })
	fleettest.Mentions(t, s.showing(agent.issued).Fails("whoami"), "an agent is no user")
}
