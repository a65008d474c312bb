package fleet

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const replicaCount = 3

// Replicas is a fleet whose server is three replicas behind a load balancer, on
// PostgreSQL and three NATS servers. It has no clusters of its own, and its CLI
// and join tokens lead to the balancer.
type Replicas struct {
	*Fleet
	Servers  []*Server
	Brokers  []*Broker
	Postgres *testbed.Postgres
	Balancer *Balancer
	// StoreArgs are the flags that open the replicas' store.
	StoreArgs []string
}

// StartReplicas starts all replicas at once on an empty store, and returns when
// each reaches the others. Only the options' Dir and arguments count.
func StartReplicas(ctx context.Context, options Options) (*Replicas, error) {
	r := &Replicas{Fleet: &Fleet{options: options}}
	if err := r.start(ctx); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

func (r *Replicas) start(ctx context.Context) (err error) {
	dir := r.options.Dir
	if r.CLI, err = CLI(ctx, dir); err != nil {
		return err
	}
	if r.agentBinary, err = testbed.Build(ctx, "flotilla-agent"); err != nil {
		return err
	}
	binary, err := testbed.Build(ctx, "flotilla-server")
	if err != nil {
		return err
	}
	if r.Brokers, err = startBrokers(ctx, dir, replicaCount); err != nil {
		return err
	}
	if r.Postgres, err = testbed.StartPostgres(ctx); err != nil {
		return err
	}
	database, err := r.Postgres.NewDatabase(ctx)
	if err != nil {
		return err
	}
	r.StoreArgs = []string{"--storage", "postgres", "--postgres-url", database, "--key-file", filepath.Join(dir, "root.key")}

	var addrs, urls []string
	for _, b := range r.Brokers {
		addrs, urls = append(addrs, testbed.FreeAddr()), append(urls, b.URL)
	}
	if r.Balancer, err = StartBalancer(ctx, addrs); err != nil {
		return err
	}
	group, starting := errgroup.WithContext(ctx)
	for i, addr := range addrs {
		s := &Server{Addr: addr, DataDir: filepath.Dir(AdminConfig(dir)) + strings.Repeat("+", i)}
		s.Daemon = newDaemon(binary, filepath.Join(dir, fmt.Sprint("server-", i, ".log")), slices.Concat(
			[]string{"--data-dir", s.DataDir, "--listen", addr, "--advertise", r.Balancer.Addr, "--nats-url", strings.Join(urls, ",")},
			r.StoreArgs, NATSLogin("flotilla-server"), r.options.ServerArgs))
		r.Servers = append(r.Servers, s)
		group.Go(func() error { return s.Start(starting) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return r.AwaitLinked(ctx)
}

// AwaitLinked waits until each replica knows of just the other two, and reaches them.
func (r *Replicas) AwaitLinked(ctx context.Context) error {
	for _, s := range r.Servers {
		err := s.Await(ctx, func(ctx context.Context) error {
			page, err := s.Probe(ctx, "/metrics")
			if err == nil && (!strings.Contains(page, "\nflotilla_replicas_linked 2\n") || !strings.Contains(page, "\nflotilla_replicas_present 2\n")) {
				err = fmt.Errorf("the replica at %s is not linked to two others", s.Addr)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Index returns the position in Servers of the replica that a cluster's status names, or -1.
func (r *Replicas) Index(place string) int {
	return slices.IndexFunc(r.Servers, func(s *Server) bool { return strings.HasSuffix(place, "/"+s.Addr) })
}

// Stop kills every process that StartReplicas started.
func (r *Replicas) Stop() {
	for _, s := range r.Servers {
		s.Kill()
	}
	for _, b := range r.Brokers {
		b.Kill()
	}
	if r.Postgres != nil {
		r.Postgres.Stop()
	}
	if r.Balancer != nil {
		r.Balancer.Close()
	}
}
