package release_test

import (
	"crypto/tls"
	"crypto/x509"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestProbes(t *testing.T) {
	t.Parallel()
	for _, daemon := range []*fleet.Daemon{shared.Server.Daemon, shared.Cluster(fleet.GRPC).Agent, shared.Cluster(fleet.NATS).Agent} {
		for path, want := range map[string]string{"/liveness": "", "/readiness": "", "/metrics": "# TYPE "} {
			page, err := daemon.Probe(t.Context(), path)
			fleettest.Check(t, err)
			fleettest.Mentions(t, page, want)
		}
	}
}

// TestStandardGRPC uses the server as a generic tool such as grpcurl would.
func TestStandardGRPC(t *testing.T) {
	t.Parallel()
	admin := fleettest.Admin(t, shared.Server)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(admin.CACert))
	dial := func(security credentials.TransportCredentials) *grpc.ClientConn {
		conn, err := grpc.NewClient(admin.Server, grpc.WithTransportCredentials(security))
		fleettest.Check(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	conn := dial(credentials.NewTLS(&tls.Config{RootCAs: roots}))
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+admin.Token)

	health, err := healthv1.NewHealthClient(conn).Check(ctx, &healthv1.HealthCheckRequest{})
	if health.GetStatus() != healthv1.HealthCheckResponse_SERVING {
		t.Errorf("health is %v: %v", health, err)
	}

	stream, err := reflectionv1.NewServerReflectionClient(conn).ServerReflectionInfo(ctx)
	fleettest.Check(t, err)
	fleettest.Check(t, stream.Send(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}}))
	services, err := stream.Recv()
	fleettest.Check(t, err)
	fleettest.Mentions(t, services.String(), "flotilla.v1.ReleaseService", "flotilla.v1.ClusterService")

	_, err = flotillav1.NewClusterServiceClient(conn).ListClusters(t.Context(), &flotillav1.ListClustersRequest{})
	if status.Code(err) != codes.Unauthenticated {
		t.Errorf("a call without a token got %v", err)
	}
	_, err = healthv1.NewHealthClient(dial(insecure.NewCredentials())).Check(t.Context(), &healthv1.HealthCheckRequest{})
	if status.Code(err) != codes.Unavailable {
		t.Errorf("a call without TLS got %v", err)
	}
}

func TestTokenVariableReplacesTheConfigs(t *testing.T) {
	t.Parallel()
	stranger := fleettest.NewTool(t, shared.CLI.WithEnv("FLOTILLA_TOKEN=not-a-token"))
	wantOneMessage(t, stranger.Fails("cluster", "list"), "token")
}
