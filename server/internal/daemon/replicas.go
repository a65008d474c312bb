package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"

	"github.com/flotilla-sh/flotilla/internal/tunnel"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
)

// handover bounds the drain of a replica whose agents and work can go to another.
const handover = 2 * time.Second

// replication is what a server has of the others, and of an external broker.
type replication struct {
	roster *replica.Roster
	// nats and tunnels are nil without --nats-url, and mesh unless the store is shared too.
	nats    *nats.Conn
	tunnels *tunnel.Listener
	mesh    *replica.Mesh
	// tunnelled serves only agents, so that NATS is no way around a firewall that
	// stands before the users' services.
	tunnelled *grpc.Server
}

// join takes this server's place among those of its store.
func (d *daemon) join(ctx context.Context) (err error) {
	hostname, _ := os.Hostname()
	options := replica.Options{Shared: d.settings.Store.Shared(), Place: hostname + "/" + d.ports.grpc.Addr().String(), Log: d.log.Named("replica")}
	if len(d.settings.NATS.URLs) > 0 {
		if err := d.joinNATS(); err != nil {
			return fmt.Errorf("--nats-url: %w", err)
		}
		options.Linked, options.OnNATS = true, d.nats.IsConnected
	}
	if d.roster, err = replica.Join(ctx, d.store, options); err != nil {
		return err
	}
	d.onStop(func(context.Context) { d.roster.Leave() })
	if d.roster.Replicated() {
		d.mesh = replica.NewMesh(d.roster, d.nats, d.authority, d.log.Named("replica"))
	}
	return nil
}

func (d *daemon) joinNATS() (err error) {
	log := d.log.Named("nats")
	d.nats, err = d.settings.NATS.Connect(
		nats.Name("flotilla-server"), nats.Timeout(5*time.Second), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		// A frozen NATS server must be left before the sessions through it fall silent.
		nats.ReconnectWait(250*time.Millisecond), nats.PingInterval(2*time.Second), nats.MaxPingsOutstanding(2), nats.FlusherTimeout(5*time.Second),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost the connection to NATS", "error", err) }),
		nats.ReconnectHandler(func(c *nats.Conn) { log.Info("joined NATS again", "server", c.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("messages may be lost", "error", err) }))
	if err == nil {
		d.onStop(func(context.Context) { d.nats.Close() })
	}
	return err
}

// offer lets agents and replicas reach this server through the external broker.
func (d *daemon) offer() (err error) {
	if d.nats == nil {
		return nil
	}
	d.metrics.MustRegister(
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "flotilla_nats_connected", Help: "1 while the server is connected to the external NATS cluster."},
			func() float64 {
				if d.nats.IsConnected() {
					return 1
				}
				return 0
			}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "flotilla_replicas_present", Help: "Other replicas that are present in the store."},
			func() float64 {
				peers, _ := d.roster.Peers()
				return float64(len(peers))
			}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "flotilla_replicas_linked", Help: "Other replicas that this one reaches through NATS."},
			func() float64 { return float64(d.mesh.Linked()) }))
	if d.tunnels, err = tunnel.Listen(d.nats, tunnel.Agents(d.authority.Fingerprint()), d.roster.ID()); err != nil {
		return err
	}
	d.tunnels.PassWhile(d.roster.Unfit)
	if d.mesh != nil {
		if err := d.mesh.Start(d.clusters.Held); err != nil {
			return err
		}
	}
	// NATS refuses a subscription only after the call has returned.
	if err := errors.Join(d.nats.Flush(), d.nats.LastError()); err != nil {
		return fmt.Errorf("--nats-url: the server's NATS user needs the permissions in deploy/nats/permissions.conf: %w", err)
	}
	return nil
}

// leave comes before the sessions end, so that the others already expect their agents.
func (d *daemon) leave() {
	if d.tunnels != nil {
		_ = d.tunnels.Close()
	}
	d.roster.Leave()
	if d.mesh != nil {
		d.mesh.Close()
	}
}

// serveBeside serves the tunnels, and returns nil once ctx has ended, or else why
// this server may not go on beside the others.
func (d *daemon) serveBeside(ctx context.Context, start func(func() error)) error {
	if d.tunnels != nil {
		start(func() error {
			if err := d.tunnelled.Serve(d.tunnels); !errors.Is(err, net.ErrClosed) && !errors.Is(err, grpc.ErrServerStopped) {
				return err
			}
			return nil
		})
	}
	select {
	case <-ctx.Done():
	case <-d.roster.Context().Done():
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The server was told to stop.
	}
	return context.Cause(d.roster.Context())
}

// drainTime is how long running operations get to finish.
func (d *daemon) drainTime() time.Duration {
	if d.mesh.Linked() > 0 {
		return min(d.settings.ShutdownTimeout, handover)
	}
	return d.settings.ShutdownTimeout
}
