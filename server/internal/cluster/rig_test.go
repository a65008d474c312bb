package cluster_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/internal/link"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/cluster"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	certificateLifetime = time.Hour

	pending = flotillav1.ClusterState_CLUSTER_STATE_PENDING
	online  = flotillav1.ClusterState_CLUSTER_STATE_ONLINE
	offline = flotillav1.ClusterState_CLUSTER_STATE_OFFLINE
)

// rig is a registry on simulated time, whose agents are joined to it in memory.
type rig struct {
	*cluster.Registry
	t       *testing.T
	store   *store.Store
	options replica.Options
	roster  *replica.Roster
	// Replicas have these faults. The store stalls for both.
	offNATS atomic.Bool
	stalled *atomic.Bool
}

func run(t *testing.T, test func(*testing.T, *rig)) {
	s, err := store.Open(t.Context(), store.Config{Driver: store.Memory})
	check(t, err)
	defer s.Close()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, store: s, options: replica.Options{Log: hclog.NewNullLogger()}}
		r.open()
		test(t, r)
	})
}

// open starts another run of the server on the same store.
func (r *rig) open() {
	authority, err := auth.LoadAuthority(r.t.Context(), r.store)
	check(r.t, err)
	roster, err := replica.Join(r.t.Context(), r.store, r.options)
	check(r.t, err)
	r.roster = roster
	r.t.Cleanup(roster.Leave)
	r.Registry = cluster.Open(r.t.Context(), r.store, cluster.Options{
		Authority: authority, GRPCAddress: "localhost:1", CertificateLifetime: certificateLifetime, Roster: roster, Log: hclog.NewNullLogger(),
	})
	r.t.Cleanup(r.Registry.Close)
}

// Close shuts the server down.
func (r *rig) Close() {
	r.roster.Leave()
	r.Registry.Close()
}

// add returns the request with which a new key would redeem a new token.
func (r *rig) add(name string, reissue bool) *agentv1.EnrolRequest {
	r.t.Helper()
	added, err := r.Add(r.t.Context(), &flotillav1.AddClusterRequest{Name: name, Reissue: reissue})
	check(r.t, err)
	token, err := jointoken.Parse(added.GetJoinToken())
	check(r.t, err)
	return r.withNewKey(token.GetCluster(), token.GetSecret())
}

func (r *rig) withNewKey(name string, secret []byte) *agentv1.EnrolRequest {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(r.t, err)
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	check(r.t, err)
	return &agentv1.EnrolRequest{Cluster: name, Secret: secret, CertificateRequest: request}
}

func (r *rig) enrol(request *agentv1.EnrolRequest) auth.Agent {
	r.t.Helper()
	response, err := r.Enrol(r.t.Context(), request)
	check(r.t, err)
	certificate, err := x509.ParseCertificate(response.GetCertificate())
	check(r.t, err)
	agent, _ := auth.AgentOf(&tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{certificate}}})
	return agent
}

func (r *rig) wantRefused(request *agentv1.EnrolRequest, words string) {
	r.t.Helper()
	_, err := r.Enrol(r.t.Context(), request)
	want(r.t, err, problem.Unauthenticated, words)
}

// dial returns the agent's end of a session. If it was refused, Err says why.
func (r *rig) dial(agent auth.Agent) *link.Conn {
	var near, far *link.Conn
	near = link.NewConn(link.ServerSide, func(frame *agentv1.Frame) error { far.Receive(frame); return nil })
	far = link.NewConn(link.AgentSide, func(frame *agentv1.Frame) error { near.Receive(frame); return nil })
	registry := r.Registry
	var serving sync.WaitGroup
	serving.Go(func() { registry.Serve(agent, flotillav1.Transport_TRANSPORT_GRPC, near) })
	r.t.Cleanup(func() {
		far.Close(context.Canceled)
		serving.Wait()
	})
	_, _ = link.Introduce(r.t.Context(), far, "v1.2.3\x1b\n", nil)
	synctest.Wait()
	return far
}

func (r *rig) wantState(name string, state flotillav1.ClusterState) *flotillav1.Cluster {
	r.t.Helper()
	synctest.Wait()
	got, err := r.Get(r.t.Context(), name)
	if got.GetState() != state {
		r.t.Fatalf("%s is %s, want %s: %v", name, got.GetState(), state, err)
	}
	return got
}

// wantConnect checks how long Connect takes, and returns its error.
func (r *rig) wantConnect(name string, takes time.Duration) error {
	r.t.Helper()
	began := time.Now()
	_, err := r.Connect(r.t.Context(), name)
	if took := time.Since(began); took != takes {
		r.t.Errorf("Connect(%s) took %s, want %s", name, took, takes)
	}
	return err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, err error, reason flotillav1.Reason, words string) {
	t.Helper()
	if !problem.Is(err, reason) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v (%s), want %s with %q", err, problem.ReasonOf(err), reason, words)
	}
}
