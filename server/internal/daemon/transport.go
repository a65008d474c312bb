package daemon

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/api"
	"github.com/flotilla-sh/flotilla/server/internal/broker"
	"github.com/flotilla-sh/flotilla/server/internal/cluster"
	"github.com/flotilla-sh/flotilla/server/internal/observe"
	"github.com/flotilla-sh/flotilla/server/internal/remote"
)

// startTransport sets up the registry of clusters and both carriers.
func (d *daemon) startTransport(ctx context.Context) (err error) {
	guard := d.startAccess()
	if d.secure, err = d.authority.ServerTLS(d.ports.hosts); err != nil {
		return err
	}
	urls, err := d.settings.NATS.advertised()
	if err != nil {
		return err
	}
	if err := d.join(ctx); err != nil {
		return err
	}
	options := grpcOptions(d.users.ListenerTLS(d.secure), guard, d.observer, d.metrics, d.log.Named("api"))
	d.grpc, d.tunnelled = grpc.NewServer(options...), grpc.NewServer(append(options, remote.TunnelOptions()...)...)
	d.metrics.MustRegister(observe.Certificates(d.certificates))
	for _, server := range []*grpc.Server{d.grpc, d.tunnelled} {
		d.onStop(func(context.Context) {
			defer time.AfterFunc(lastCalls, server.Stop).Stop()
			server.GracefulStop()
		})
	}
	d.clusters = cluster.Open(ctx, d.store, cluster.Options{
		Authority: d.authority, Audit: d.audit, CertificateLifetime: d.settings.AgentCertificateLifetime,
		GRPCAddress: d.ports.grpcAddress, NATSAddress: d.ports.natsAddress, NATSURLs: urls,
		Roster: d.roster, Mesh: d.mesh, Log: d.log.Named("cluster"),
	})
	// Added last, so that sessions end, with a reason, before their carriers.
	defer d.onStop(func(context.Context) {
		d.leave()
		d.clusters.Close()
	})
	d.metrics.MustRegister(prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "flotilla_clusters_online", Help: "Clusters with a live session."},
		func() float64 { return float64(d.clusters.Online()) }))

	agentv1.RegisterAgentServiceServer(d.grpc, remote.NewService(d.clusters))
	agentv1.RegisterAgentServiceServer(d.tunnelled, remote.NewService(d.clusters))
	flotillav1.RegisterClusterServiceServer(d.grpc, api.NewClusters(d.clusters))
	d.serveAccess(guard)
	d.serveTickets()
	healthv1.RegisterHealthServer(d.grpc, d.health)
	reflection.Register(d.grpc)
	if err := d.offer(); err != nil || d.ports.nats == nil {
		return err
	}
	nats, err := broker.Start(d.ports.nats, d.secure, d.clusters, d.log.Named("nats"))
	if err == nil {
		d.onStop(func(context.Context) { nats.Close() })
	}
	return err
}
