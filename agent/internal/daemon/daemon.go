// Package daemon puts the agent's parts together and runs them.
package daemon

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/agent/internal/gate"
	"github.com/flotilla-sh/flotilla/agent/internal/identity"
	"github.com/flotilla-sh/flotilla/agent/internal/leader"
	"github.com/flotilla-sh/flotilla/agent/internal/retry"
	"github.com/flotilla-sh/flotilla/agent/internal/session"
	"github.com/flotilla-sh/flotilla/internal/instrument"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
	"github.com/flotilla-sh/flotilla/internal/kubeconfig"
	"github.com/flotilla-sh/flotilla/internal/memwatch"
	"github.com/flotilla-sh/flotilla/internal/probe"
	"github.com/flotilla-sh/flotilla/internal/version"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local"
)

type daemon struct {
	settings Settings
	log      hclog.Logger
	kit      *instrument.Kit
	// token is nil without --join.
	token *agentv1.JoinToken
	// scope is nil for an agent without limits.
	scope *flotillav1.AgentScope
	// config and kube serve the identity and the Lease, which must not queue
	// behind the requests of releases.
	config   *rest.Config
	kube     kubernetes.Interface
	gate     *gate.Gate
	election *leader.Election

	client           atomic.Pointer[session.Client]
	joined, draining atomic.Bool
}

// Run serves until ctx ends, and then shuts down gracefully and returns nil.
func Run(ctx context.Context, settings Settings, log hclog.Logger) error {
	kit, err := instrument.Start(ctx, "flotilla-agent", settings.Instruments, probe.NewRegistry(), log)
	if err != nil {
		return err
	}
	defer kit.Close()
	d := &daemon{settings: settings, log: log, kit: kit}
	if err := d.configure(); err != nil {
		return err
	}
	memory, err := memwatch.New(settings.MemoryWatch)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	// Sessions, the Lease and the probes last until the drain is over.
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	if settings.ProbeListen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", settings.ProbeListen)
		if err != nil {
			return fmt.Errorf("--probe-listen: %w", err)
		}
		// No other process of this host can have this port. So an agent that is
		// restarted after a crash may take its Lease back without waiting.
		hostname, _ := os.Hostname()
		d.election.Holder = hostname + "_" + listener.Addr().String()
		group.Go(func() error { return probe.Serve(working, listener, probe.Handler(d.ready, d.metrics())) })
	}
	group.Go(func() error { return memory.Run(running) })
	group.Go(func() error {
		memwatch.TrimWhenIdle(running)
		return nil
	})
	group.Go(func() error { return d.work(working) })

	<-running.Done()
	d.draining.Store(true)
	log.Info("shutting down", "reason", context.Cause(running), "commands", d.gate.Running())
	select {
	case <-d.gate.Drain():
	case <-time.After(settings.ShutdownTimeout):
		log.Warn("interrupting commands, for the next leader to resume", "commands", d.gate.Running())
	}
	stopWork()
	return group.Wait()
}

// configure finds what is wrong with the settings before anything is called.
func (d *daemon) configure() (err error) {
	s := d.settings
	if err := s.check(); err != nil {
		return err
	}
	if d.scope, err = s.scope.limits(); err != nil {
		return err
	}
	if s.Join != "" {
		if d.token, err = jointoken.Parse(s.Join); err != nil {
			return err
		}
	}
	if d.config, err = kubeconfig.Load(s.Kubeconfig); err != nil {
		return err
	}
	d.kit.Watch(d.config)
	limited := rest.CopyConfig(d.config)
	limited.QPS, limited.Burst = s.QPS, s.Burst
	module, err := local.New(limited, local.Options{Namespace: s.Namespace, Logger: d.log.Named("executor"), DriftInterval: s.DriftInterval, Scope: d.scope})
	if err != nil {
		return err
	}
	watched, err := d.kit.Executor(module, d.config)
	if err != nil {
		return err
	}
	d.gate = gate.New(watched, s.Concurrent)

	d.config.UserAgent, d.config.Timeout, d.config.QPS = "flotilla-agent/"+version.String(), s.Election.RenewDeadline, -1
	if d.kube, err = kubernetes.NewForConfig(d.config); err != nil {
		return err
	}
	hostname, _ := os.Hostname()
	d.election = &leader.Election{
		Client: d.kube.CoordinationV1(), Namespace: s.Namespace, Holder: hostname + "_" + rand.Text(), Timing: s.Election, Log: d.log,
	}
	return nil
}

// work returns nil once ctx has ended, or else what no retry can mend.
func (d *daemon) work(ctx context.Context) error {
	s := d.settings
	identities := identity.Store{Client: d.kube.CoreV1(), Namespace: s.Namespace}
	var id *identity.Identity
	err := s.Backoff.Do(ctx, d.log, "keep the agent's identity in Kubernetes", func() (err error) {
		id, err = identities.Load(ctx, d.token)
		return err
	})
	if err != nil {
		return retry.UnlessEnded(ctx, err)
	}
	d.log.Info("starting", "version", version.String(), "cluster", id.Token.GetCluster())
	client, err := session.New(session.Options{
		Identity: id, Transport: s.Transport, NATS: s.NATS, Backoff: s.Backoff, Scope: d.scope, Log: d.log,
		KubernetesVersion: func(ctx context.Context) string { return kubeconfig.ServerVersion(ctx, d.config) },
	})
	if err != nil {
		return err
	}
	d.client.Store(client)
	d.election.Name = identity.Name(id.Token.GetCluster())
	d.election.Restore = func(ctx context.Context) error {
		if !d.joined.Load() {
			return nil
		}
		return identities.Restore(ctx, id)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return client.Renew(ctx) })
	group.Go(func() error {
		return d.election.Run(ctx, func(term context.Context) error { return client.Serve(term, d.gate) })
	})
	group.Go(func() error {
		select {
		case <-client.Enrolled():
		case <-ctx.Done():
			return nil
		}
		err := s.Backoff.Do(ctx, d.log, "record that the agent has joined", func() error { return identities.Confirm(ctx, id) })
		d.joined.Store(err == nil)
		return retry.UnlessEnded(ctx, err)
	})
	return group.Wait()
}
