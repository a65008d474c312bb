package access_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/pkg/client"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The agent here is simulated: it has a real certificate, and speaks the
// protocol by hand to the built server, asking for what is not its own.
func TestAnAgentGetsNoOthersSubjectsOrBlobs(t *testing.T) {
	s := newScene(t)
	name, admin := unique("nosy"), s.user("admin", func(*client.Config) {})
	foreign, err := s.dial(admin).Upload(t.Context(), []byte("another cluster's "+secret))
	fleettest.Check(t, err)
	token, secure := s.enrol(name, admin.config)

	faults, connection := make(chan error, 16), link.NewConnectionID()
	broker, err := nats.Connect(token.GetNatsAddress(), nats.Secure(secure), nats.UserInfo(connection, ""), nats.Timeout(time.Minute),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { faults <- err }))
	fleettest.Check(t, err)
	defer broker.Close()
	theirs := link.SessionSubjects(s.Cluster.Name, connection)
	for _, subject := range []string{theirs.Down, theirs.Up, "flotilla.session.*.*.down", ">"} {
		_, err := broker.SubscribeSync(subject)
		fleettest.Check(t, errors.Join(err, broker.Publish(subject, nil)))
		for range 2 {
			if err := <-faults; !errors.Is(err, nats.ErrPermissionViolation) {
				t.Errorf("%s: %v", subject, err)
			}
		}
	}

	supplied := s.askFor(foreign, broker, link.SessionSubjects(name, connection))
	fleettest.Check(t, shared.AwaitState(t.Context(), name, "online"))
	fleettest.Mentions(t, s.root.Fails("install", "app", fleettest.Chart(t, fleettest.Files{}), "--cluster", name), "which the command did not leave out")
	s.want("content was supplied", supplied.Load(), false)

	conn, err := grpc.NewClient("passthrough:///"+admin.config.Server, grpc.WithTransportCredentials(credentials.NewTLS(secure)))
	fleettest.Check(t, err)
	defer conn.Close()
	_, err = flotillav1.NewReleaseServiceClient(conn).ListReleases(t.Context(), &flotillav1.ListReleasesRequest{})
	s.want("its certificate as a user's", problem.ReasonOf(problem.FromStatus(err)), problem.Unauthenticated)
}

// enrol adds a cluster, and returns its join token and its agent's end of TLS.
func (s scene) enrol(name string, config client.Config) (*agentv1.JoinToken, *tls.Config) {
	text, err := shared.AddCluster(s.Context(), name)
	fleettest.Check(s.T, err)
	token, err := jointoken.Parse(text)
	fleettest.Check(s.T, err)
	pair := people.User(name, time.Hour)
	own, err := tls.X509KeyPair([]byte(pair.Cert), []byte(pair.Key))
	fleettest.Check(s.T, err)
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, own.PrivateKey)
	fleettest.Check(s.T, err)

	secure := &tls.Config{RootCAs: x509.NewCertPool()}
	secure.RootCAs.AppendCertsFromPEM([]byte(config.CACert))
	conn, err := grpc.NewClient("passthrough:///"+config.Server, grpc.WithTransportCredentials(credentials.NewTLS(secure)))
	fleettest.Check(s.T, err)
	defer conn.Close()
	issued, err := agentv1.NewAgentServiceClient(conn).Enrol(s.Context(), &agentv1.EnrolRequest{Cluster: name, Secret: token.GetSecret(), CertificateRequest: request})
	fleettest.Check(s.T, err)
	secure.Certificates = []tls.Certificate{{Certificate: [][]byte{issued.GetCertificate()}, PrivateKey: own.PrivateKey}}
	return token, secure
}

// askFor opens a session that answers each install by asking for some content,
// and tells whether any arrives. Its messages are small enough for one chunk each.
func (s scene) askFor(digest string, broker *nats.Conn, subjects link.Subjects) *atomic.Bool {
	var supplied atomic.Bool
	var sequence atomic.Uint64
	send := func(frame *agentv1.Frame) {
		frame.Sequence = sequence.Add(1)
		data, _ := proto.Marshal(frame)
		_ = broker.Publish(subjects.Up, data)
	}
	_, err := broker.Subscribe(subjects.Down, func(message *nats.Msg) {
		frame, answer := &agentv1.Frame{}, &agentv1.Frame{}
		_ = proto.Unmarshal(message.Data, frame)
		for _, chunk := range frame.GetChunks() {
			data, request, reply := chunk.GetData(), &agentv1.Request{}, &agentv1.Reply{}
			if chunk.GetCompressed() {
				data, _ = s2.Decode(nil, data)
			}
			switch _ = proto.Unmarshal(data, request); {
			case request.GetInspect() != nil:
				reply.Body = &agentv1.Reply_Inspection{Inspection: &modulev1.Inspection{Capabilities: &modulev1.Capabilities{Version: "v1.37.0", Major: "1", Minor: "37"}}}
			case request.GetCreate() != nil:
				reply.Body = &agentv1.Reply_Missing{Missing: &agentv1.Missing{Digests: []string{digest}}}
			default:
				supplied.CompareAndSwap(false, request.GetSupply() != nil)
				continue
			}
			data, _ = proto.Marshal(reply)
			answer.Chunks = append(answer.Chunks, &agentv1.Chunk{Call: chunk.GetCall(), Data: data})
		}
		send(answer)
	})
	fleettest.Check(s.T, err)
	send(&agentv1.Frame{Hello: &agentv1.Hello{Protocol: link.Protocol}})
	return &supplied
}
