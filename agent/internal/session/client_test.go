package session

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/flotilla-sh/flotilla/agent/internal/identity"
	"github.com/flotilla-sh/flotilla/agent/internal/retry"
	"github.com/flotilla-sh/flotilla/internal/link"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const lifetime, longestPause = time.Hour, 5 * time.Second

// fakeServer is a carrier and its server in one, on simulated time.
type fakeServer struct {
	key *ecdsa.PrivateKey

	mu                   sync.Mutex
	failure              error
	session              *link.Conn
	enrolments, sessions int
}

// fail makes every call fail from now on, unless err is nil.
func (s *fakeServer) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure = err; err != nil && s.session != nil {
		s.session.End(err)
	}
}

func (s *fakeServer) counts() [2]int {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return [2]int{s.enrolments, s.sessions}
}

func (s *fakeServer) enrol(context.Context, *tls.Config, *agentv1.EnrolRequest) (*agentv1.EnrolResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return nil, s.failure
	}
	s.enrolments++
	template := &x509.Certificate{NotAfter: time.Now().Add(lifetime)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, s.key.Public(), s.key)
	return &agentv1.EnrolResponse{Certificate: certificate}, err
}

func (s *fakeServer) dial(context.Context, *tls.Config) (*link.Conn, func(), error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return nil, nil, s.failure
	}
	var near, far *link.Conn
	near = link.NewConn(link.AgentSide, func(frame *agentv1.Frame) error { far.Receive(frame); return nil })
	far = link.NewConn(link.ServerSide, func(frame *agentv1.Frame) error { near.Receive(frame); return nil })
	link.Welcome(far, &agentv1.Hello{Protocol: link.Protocol})
	s.session, s.sessions = far, s.sessions+1
	return near, func() { far.Close(nil) }, nil
}

// start returns what Renew and Serve return, in the order in which they do.
func start(t *testing.T) (*Client, *fakeServer, <-chan error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	client, err := New(Options{
		Identity: &identity.Identity{Token: &agentv1.JoinToken{GrpcAddress: "unused:1"}, Key: key}, Transport: GRPC,
		Backoff: retry.Backoff{Min: time.Second, Max: longestPause}, Log: hclog.NewNullLogger(),
		KubernetesVersion: func(context.Context) string { return "" },
	})
	if err != nil {
		t.Fatal(err)
	}
	server, ended := &fakeServer{key: key}, make(chan error, 2)
	client.carrier = server
	go func() { ended <- client.Renew(t.Context()) }()
	go func() { ended <- client.Serve(t.Context(), nil) }()
	synctest.Wait()
	return client, server, ended
}

func TestRenewalLeavesTheSessionAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, server, _ := start(t)
		time.Sleep(2*lifetime + time.Minute)
		if got := server.counts(); got != [2]int{5, 1} {
			t.Errorf("enrolments and sessions are %v, want 5 and 1", got)
		}
	})
}

func TestReturnsAfterAnAbsenceLongerThanItsCertificate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server, ended := start(t)
		server.fail(errors.New("connection refused"))
		time.Sleep(lifetime + time.Minute)
		if client.Connected() || len(ended) > 0 {
			t.Fatalf("connected is %t, and %d loops gave up", client.Connected(), len(ended))
		}
		server.fail(nil)
		time.Sleep(longestPause)
		if got := server.counts(); got[0] < 2 || !client.Connected() {
			t.Errorf("enrolments and sessions are %v, and connected is %t", got, client.Connected())
		}
	})
}

func TestRefusalEndsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, server, ended := start(t)
		began := time.Now()
		server.fail(problem.New(problem.Unauthenticated, "removed"))
		if err := <-ended; !problem.Is(err, problem.Unauthenticated) || time.Since(began) > longestPause {
			t.Errorf("it ended after %s with %v", time.Since(began), err)
		}
	})
}

func TestTransportMustBeOffered(t *testing.T) {
	_, err := New(Options{Identity: &identity.Identity{Token: &agentv1.JoinToken{GrpcAddress: "unused:1"}}, Transport: NATS})
	if !problem.Is(err, problem.Invalid) {
		t.Errorf("got %v", err)
	}
}
