package replica_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/flotilla-sh/flotilla/internal/tunnel"
	replicav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/replica/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
)

// pair is two replicas on a real NATS server, which hold no cluster.
type pair struct {
	authority     *auth.Authority
	client        *nats.Conn
	first, second *replica.Mesh
}

func newPair(t *testing.T) *pair {
	broker, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true})
	check(t, err)
	broker.Start()
	t.Cleanup(broker.Shutdown)
	broker.ReadyForConnections(time.Minute)
	s, p := newShared(t), &pair{}
	p.authority, err = auth.LoadAuthority(t.Context(), s.store)
	check(t, err)
	start := func(place string) *replica.Mesh {
		roster, err := s.try(place, true)
		check(t, err)
		p.client, err = nats.Connect("", nats.InProcessServer(broker), nats.Timeout(time.Minute))
		check(t, err)
		t.Cleanup(p.client.Close)
		mesh := replica.NewMesh(roster, p.client, p.authority, hclog.NewNullLogger())
		t.Cleanup(mesh.Close)
		check(t, mesh.Start(func(name string) (module.Cluster, error) {
			return nil, problem.New(problem.Unavailable, "%s is not here", name)
		}))
		return mesh
	}
	p.first, p.second = start("a"), start("b")
	for began := time.Now(); p.first.Linked()+p.second.Linked() < 2; time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("the replicas did not link")
		}
	}
	return p
}

func TestHintsArriveInOrder(t *testing.T) {
	const count = 20_000
	p, heard := newPair(t), make(chan string, count)
	p.first.OnHint(func(hint *replicav1.Hint) { heard <- hint.GetOperation() })
	for i := range count {
		p.second.Tell(&replicav1.Hint{Body: &replicav1.Hint_Operation{Operation: fmt.Sprint(i)}})
	}
	for i := range count {
		if got := <-heard; got != fmt.Sprint(i) {
			t.Fatalf("hint %d is %s", i, got)
		}
	}
}

func TestALinkKnowsSinceWhenItIsDown(t *testing.T) {
	p, later := newPair(t), time.Now().Add(time.Hour)
	await := func(down bool) {
		for p.first.Down(p.second.Self(), later).Equal(later) == down || p.first.Heard() == down {
			if time.Until(later) < 59*time.Minute {
				t.Fatalf("down never became %v", down)
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
	await(false)
	p.second.Close()
	await(true)
}

func TestARelayedCallNamesItsCluster(t *testing.T) {
	p := newPair(t)
	if _, err := p.first.Cluster(p.second.Self(), "other").Inspect(t.Context(), nil); !problem.Is(err, problem.Unavailable) || !strings.Contains(err.Error(), "other is not here") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAServersCertificateOpensALink(t *testing.T) {
	p := newPair(t)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
	check(t, err)
	public, err := auth.ParseCertificateRequest(request)
	check(t, err)
	agent, err := p.authority.IssueAgent("edge", public, time.Hour)
	check(t, err)
	foreign, err := auth.LoadAuthority(t.Context(), newShared(t).store)
	check(t, err)

	for name, config := range map[string]*tls.Config{
		"a server":               p.authority.ReplicaTLS("c"),
		"nobody":                 {},
		"an agent":               {Certificates: []tls.Certificate{{Certificate: [][]byte{agent}, PrivateKey: key}}},
		"another store's server": {GetClientCertificate: foreign.ReplicaTLS("c").GetClientCertificate},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		conn, err := tunnel.Dial(ctx, p.client, tunnel.Replicas(p.authority.Fingerprint()), "c", p.first.Self())
		cancel()
		check(t, err)
		config.ServerName, config.NextProtos, config.RootCAs = auth.ReplicaName(p.first.Self()), []string{"h2"}, p.authority.ReplicaTLS("c").RootCAs
		// A server that accepts the certificate goes on to HTTP/2, and speaks first.
		_, err = io.ReadFull(tls.Client(conn, config), make([]byte, 1))
		if refused := err != nil && strings.Contains(err.Error(), "remote error: tls"); refused == (name == "a server") {
			t.Errorf("%s got %v", name, err)
		}
		_ = conn.Close()
	}
}
