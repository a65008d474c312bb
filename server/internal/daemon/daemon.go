// Package daemon puts the server's parts together, runs them, and takes them
// down in order.
package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/flotilla-sh/flotilla/internal/memwatch"
	"github.com/flotilla-sh/flotilla/internal/probe"
	"github.com/flotilla-sh/flotilla/internal/version"
	"github.com/flotilla-sh/flotilla/server/internal/audit"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/cluster"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// lastCalls is how long RPCs get to finish once all work has stopped.
const lastCalls = 2 * time.Second

type daemon struct {
	settings Settings
	log      hclog.Logger
	metrics  *prometheus.Registry
	ports    listeners
	ready    atomic.Bool
	instruments

	store     *store.Store
	authority *auth.Authority
	// secure is the built-in authority's configuration for the listeners.
	secure   *tls.Config
	users    *auth.Users
	audit    *audit.Log
	clusters *cluster.Registry
	grpc     *grpc.Server
	health   *health.Server
	replication

	// stops take the parts down, last first. Their context ends with the time
	// for a graceful shutdown.
	stops []func(context.Context)
}

// Run serves until ctx ends, and then shuts down gracefully and returns nil.
func Run(ctx context.Context, settings Settings, log hclog.Logger) error {
	if err := settings.check(); err != nil {
		return err
	}
	memory, err := memwatch.New(settings.MemoryWatch)
	if err != nil {
		return err
	}
	d := &daemon{settings: settings, log: log, metrics: probe.NewRegistry(), health: health.NewServer()}
	defer d.ports.close()
	if err := d.ports.open(ctx, settings); err != nil {
		return err
	}

	group, running := errgroup.WithContext(ctx)
	// The probes answer from before the store is opened until after the drain.
	probing, stopProbes := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return probe.Serve(probing, d.ports.probe, probe.Handler(d.isReady, d.metrics)) })
	group.Go(func() error { return memory.Run(running) })
	group.Go(func() error {
		defer stopProbes()
		defer d.shutDown()
		if err := d.start(running); err != nil {
			return err
		}
		if err := d.serveUsers(group.Go); err != nil {
			return err
		}
		group.Go(func() error { return d.serveBeside(running, group.Go) })
		group.Go(func() error { return d.store.Wait(running) })
		d.ready.Store(true)
		log.Info("ready", "version", version.String(), "grpc", d.ports.grpcAddress, "nats", d.ports.natsAddress, "config", d.adminPlace())
		<-running.Done()
		log.Info("shutting down", "reason", context.Cause(running))
		return nil
	})
	return group.Wait()
}

func (d *daemon) start(ctx context.Context) (err error) {
	if d.store, err = store.Open(ctx, d.settings.Store); err != nil {
		return err
	}
	d.onStop(func(context.Context) {
		if err := d.store.Close(); err != nil {
			d.log.Error("closing the store", "error", err)
		}
	})
	if err := d.startObserving(ctx); err != nil {
		return err
	}
	if d.authority, err = auth.LoadAuthority(ctx, d.store); err != nil {
		return err
	}
	if d.users, err = auth.NewUsers(auth.NewTokens(d.store), d.authority, d.settings.Identity, d.log.Named("auth")); err != nil {
		return err
	}
	if err := d.startTransport(ctx); err != nil {
		return err
	}
	if d.settings.LocalCluster != "" {
		if err := d.serveLocal(ctx); err != nil {
			return fmt.Errorf("--local-cluster: %w", err)
		}
	} else if d.settings.Store.Kubeconfig != "" && !d.settings.Store.UsesCluster() && d.settings.AdminSecret == "" {
		d.log.Warn("--kubeconfig has no effect without --local-cluster, --key-secret, --admin-secret or a Kubernetes storage driver")
	}
	if err := d.startReleases(); err != nil {
		return err
	}

	if err := d.publishAdminConfig(ctx); err != nil {
		return err
	}
	for name := range d.grpc.GetServiceInfo() {
		d.health.SetServingStatus(name, healthv1.HealthCheckResponse_SERVING)
	}
	return nil
}

func (d *daemon) serve(listener net.Listener) error {
	if err := d.grpc.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// isReady tells a load balancer whether to send connections here.
func (d *daemon) isReady() bool { return d.ready.Load() && d.roster.Unfit() == nil }

func (d *daemon) onStop(stop func(context.Context)) { d.stops = append(d.stops, stop) }

// tidyEvery removes what has expired, now and at an interval, until the daemon stops.
func (d *daemon) tidyEvery(interval time.Duration, what string, tidy func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	var tidying sync.WaitGroup
	tidying.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := tidy(ctx); err != nil && ctx.Err() == nil {
				d.log.Warn("removing "+what+" failed", "error", err)
			}
		}, interval)
	})
	d.onStop(func(context.Context) {
		stop()
		tidying.Wait()
	})
}

func (d *daemon) shutDown() {
	d.ready.Store(false)
	d.health.Shutdown()
	ctx, cancel := context.WithTimeout(context.Background(), d.drainTime())
	defer cancel()
	for _, stop := range slices.Backward(d.stops) {
		stop(ctx)
	}
}
