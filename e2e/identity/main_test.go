// Package identity_test checks who the server takes a caller for: by token, by
// certificate and through a real OpenID Connect issuer.
package identity_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

// patience only ends a test that hangs.
const patience = 2 * time.Minute

var shared *fleet.Fleet

func TestMain(m *testing.M) {
	os.Exit(fleettest.Main(m, fleet.Options{Paths: []fleet.Path{fleet.Local}}, &shared))
}

// server is a running server, with what its admin.yaml says.
type server struct {
	*fleet.Fleet
	t      *testing.T
	admin  fleettest.Tool
	config client.Config
}

func attach(t *testing.T, f *fleet.Fleet) *server {
	return &server{Fleet: f, t: t, admin: fleettest.NewTool(t, f.CLI), config: fleettest.Admin(t, f.Server)}
}

// start returns a server of the test's own, without clusters.
func start(t *testing.T, args ...string) *server {
	t.Helper()
	f, err := fleet.Start(t.Context(), fleet.Options{Dir: t.TempDir(), ServerArgs: args})
	fleettest.Check(t, err)
	t.Cleanup(f.Stop)
	return attach(t, f)
}

// restart returns the server as it is after another start.
func (s *server) restart() *server {
	s.Server.Kill()
	fleettest.Check(s.t, s.Server.Start(s.t.Context()))
	return attach(s.t, s.Fleet)
}

// newcomer returns the CLI of a user who has no config, and where it would be.
func newcomer(t *testing.T) (cli fleettest.Tool, configFile string) {
	home := t.TempDir()
	return fleettest.NewTool(t, shared.CLI.WithEnv("FLOTILLA_CONFIG=", "XDG_CONFIG_HOME="+home)), filepath.Join(home, "flotilla", "config.yaml")
}

// as returns the CLI of a user who knows the server, and has only these variables.
func (s *server) as(env ...string) fleettest.Tool {
	cli, _ := newcomer(s.t)
	return fleettest.NewTool(s.t, cli.WithEnv("FLOTILLA_SERVER="+s.config.Server, "FLOTILLA_CA_CERT="+s.config.CACert).WithEnv(env...))
}

func (s *server) bearing(token string) fleettest.Tool { return s.as("FLOTILLA_TOKEN=" + token) }

type grant struct {
	Role, ClusterSelector string
	Clusters, Namespaces  []string
}

type token struct {
	ID, Name, Token, Creator string
	Grants                   []grant
	Expires                  *time.Time
}

func (s *server) token(name, role string, args ...string) token {
	s.t.Helper()
	return fleettest.JSON[token](s.admin, append([]string{"token", "create", name, "--role", role}, args...)...)
}

// bind gives a group a role everywhere.
func (s *server) bind(group, role string) {
	s.t.Helper()
	s.admin.OK("access", "grant", "--group", group, "--role", role)
}

type caller struct {
	User, Context string
	Groups        []string
	Grants        []grant
}

func whoami(cli fleettest.Tool, args ...string) caller {
	return fleettest.JSON[caller](cli, append([]string{"whoami"}, args...)...)
}

func (s *server) dial(certificates ...tls.Certificate) *grpc.ClientConn {
	secure := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: certificates}
	secure.RootCAs.AppendCertsFromPEM([]byte(s.config.CACert))
	conn, err := grpc.NewClient(s.config.Server, grpc.WithTransportCredentials(credentials.NewTLS(secure)))
	fleettest.Check(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

// hold opens two streams, on which the server waits to send and to receive.
// ended waits for both to fail with a code and a reason.
func (s *server) hold(token string, certificates ...tls.Certificate) (ended func(codes.Code, string)) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	s.t.Cleanup(cancel)
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	conn := s.dial(certificates...)
	watch, err := healthv1.NewHealthClient(conn).Watch(ctx, &healthv1.HealthCheckRequest{})
	fleettest.Check(s.t, err)
	_, err = watch.Recv()
	fleettest.Check(s.t, err)
	questions, err := reflectionv1.NewServerReflectionClient(conn).ServerReflectionInfo(ctx)
	fleettest.Check(s.t, err)
	fleettest.Check(s.t, questions.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}}))
	_, err = questions.Recv()
	fleettest.Check(s.t, err)
	return func(code codes.Code, reason string) {
		s.t.Helper()
		_, watchErr := watch.Recv()
		_, questionsErr := questions.Recv()
		for _, err := range []error{watchErr, questionsErr} {
			equal(s.t, status.Code(err), code)
			fleettest.Mentions(s.t, status.Convert(err).Message(), reason)
		}
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	fleettest.Check(t, os.WriteFile(path, []byte(text), 0o600))
}
