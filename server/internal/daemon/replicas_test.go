package daemon

import (
	"context"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/internal/tunnel"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// externalNATS returns the URL of a NATS server that lets anyone in.
func externalNATS(t *testing.T) string {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true})
	check(t, err)
	broker.Start()
	t.Cleanup(broker.Shutdown)
	broker.ReadyForConnections(patience)
	return broker.ClientURL()
}

// newReplicas returns two replicas on PostgreSQL, of which only the first takes agents.
func newReplicas(t *testing.T) (holder, other *rig) {
	postgres, err := testbed.StartPostgres(t.Context())
	check(t, err)
	t.Cleanup(postgres.Stop)
	database, err := postgres.NewDatabase(t.Context())
	check(t, err)
	args := []string{"--storage", "postgres", "--postgres-url", database, "--key-file", filepath.Join(t.TempDir(), "key"), "--nats-url", externalNATS(t)}
	holder, other = newRigOf(t, parse(t, args...)), newRigOf(t, parse(t, args...))
	check(t, other.tunnels.Close())
	return holder, other
}

func TestNATSGetsNoUsersCallsAndTokensNoPassword(t *testing.T) {
	url := externalNATS(t)
	r := newRigOf(t, parse(t, "--nats-url", strings.Replace(url, "//", "//user:hunter2@", 1)))
	token, err := jointoken.Parse(r.add("a"))
	check(t, err)
	if urls := token.GetNatsUrls(); len(urls) != 1 || urls[0] != url {
		t.Errorf("the token names %q", urls)
	}

	conn, err := grpc.NewClient("passthrough:///localhost", grpc.WithTransportCredentials(credentials.NewTLS(r.secure())),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return tunnel.Dial(ctx, r.nats, tunnel.Agents(token.GetAuthority()), "a", tunnel.Anyone)
		}))
	check(t, err)
	defer conn.Close()
	if _, err := flotillav1.NewClusterServiceClient(conn).ListClusters(t.Context(), &flotillav1.ListClustersRequest{}); status.Code(err) != codes.Unimplemented {
		t.Errorf("a user's call through NATS gave %v", err)
	}
	large := &agentv1.EnrolRequest{Cluster: "a", Secret: make([]byte, 1<<20)}
	if _, err := agentv1.NewAgentServiceClient(conn).Enrol(t.Context(), large); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a stranger's large message gave %v", err)
	}
}
