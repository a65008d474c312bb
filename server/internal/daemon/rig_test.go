package daemon

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/internal/probe"
	"github.com/flotilla-sh/flotilla/pkg/client"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// patience only ends a test that hangs.
const patience = 2 * time.Minute

// rig is the server on loopback, without the engine that would use its clusters.
type rig struct {
	*daemon
	t     *testing.T
	admin *client.Client
}

func parse(t *testing.T, args ...string) Settings {
	var s Settings
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	s.AddFlags(flags)
	AddStoreFlags(flags, &s.Store)
	check(t, flags.Parse(append([]string{
		"--data-dir", t.TempDir(), "--storage", store.Memory,
		"--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0", "--probe-listen", "127.0.0.1:0",
	}, args...)))
	return s
}

// newRig calls each of prepare before the server serves.
func newRig(t *testing.T, prepare ...func(*daemon)) *rig { return newRigOf(t, parse(t), prepare...) }

func newRigOf(t *testing.T, settings Settings, prepare ...func(*daemon)) *rig {
	d := &daemon{settings: settings, log: hclog.NewNullLogger(), metrics: probe.NewRegistry(), health: health.NewServer()}
	r := &rig{daemon: d, t: t}
	var serving sync.WaitGroup
	t.Cleanup(func() {
		d.shutDown()
		serving.Wait()
		d.ports.close()
		d.store.Close()
	})
	var err error
	d.store, err = store.Open(t.Context(), d.settings.Store)
	check(t, err)
	check(t, d.ports.open(t.Context(), d.settings))
	r.authority, err = auth.LoadAuthority(t.Context(), d.store)
	check(t, err)
	tokens := auth.NewTokens(d.store)
	d.users = &auth.Users{Tokens: tokens}
	check(t, d.startTransport(t.Context()))
	for _, f := range prepare {
		f(d)
	}
	serving.Go(func() { _ = d.serve(d.ports.grpc) })
	if d.tunnels != nil {
		serving.Go(func() { _ = d.tunnelled.Serve(d.tunnels) })
	}

	token, err := tokens.Create(t.Context(), "admin", storev1.Role_ROLE_ADMIN)
	check(t, err)
	r.admin, err = client.New(client.Config{Server: d.ports.grpcAddress, CACert: r.authority.PEM(), Token: token})
	check(t, err)
	t.Cleanup(func() { r.admin.Close() })
	return r
}

func (r *rig) add(name string) (joinToken string) {
	added, err := r.admin.Clusters().AddCluster(r.t.Context(), &flotillav1.AddClusterRequest{Name: name})
	check(r.t, err)
	return added.GetJoinToken()
}

// secure trusts the server, and presents the certificate if there is one.
func (r *rig) secure(certificates ...tls.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(r.authority.PEM()))
	config := &tls.Config{RootCAs: roots}
	if len(certificates) > 0 {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificates[0], nil }
	}
	return config
}

func (r *rig) dial(certificates ...tls.Certificate) *grpc.ClientConn {
	conn, err := grpc.NewClient(r.ports.grpcAddress, grpc.WithTransportCredentials(credentials.NewTLS(r.secure(certificates...))))
	check(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	return conn
}

// enrol adds a cluster and returns its agent's certificate.
func (r *rig) enrol(name string) tls.Certificate {
	token, err := jointoken.Parse(r.add(name))
	check(r.t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(r.t, err)
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{DNSNames: []string{"localhost"}}, key)
	check(r.t, err)
	response, err := agentv1.NewAgentServiceClient(r.dial()).Enrol(r.t.Context(),
		&agentv1.EnrolRequest{Cluster: name, Secret: token.GetSecret(), CertificateRequest: request})
	check(r.t, err)
	return tls.Certificate{Certificate: [][]byte{response.GetCertificate()}, PrivateKey: key}
}

func (r *rig) state(name string) flotillav1.ClusterState {
	cluster, err := r.clusters.Get(r.t.Context(), name)
	check(r.t, err)
	return cluster.GetState()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing arrived")
	}
	return value
}
