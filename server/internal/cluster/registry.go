// Package cluster knows the targets of releases: their records, which agent may
// act as each, and the live sessions through which they are reached.
package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// Options configure a Registry.
type Options struct {
	Authority *auth.Authority
	// GRPCAddress and NATSAddress go into join tokens. One may be empty.
	GRPCAddress, NATSAddress string
	// CertificateLifetime is that of agents' certificates.
	CertificateLifetime time.Duration
	Log                 hclog.Logger
}

// Registry holds the clusters. It is safe for concurrent use.
type Registry struct {
	options  Options
	log      hclog.Logger
	records  *store.Table[*storev1.Cluster]
	presence *store.Table[*storev1.Presence]
	// lastRun is when the server's previous run was last known to be alive, and
	// opened is when this one began.
	lastRun, opened time.Time
	// returning ends once the agents of that run have had time to come back.
	returning context.Context

	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup

	// admission is shared from reading a record until its session is in place,
	// so that a revocation, which takes it alone, can't miss that session.
	admission sync.RWMutex

	mu       sync.Mutex
	sessions map[string]*session
	watchers []func(context.Context, string, module.Cluster)
	// arrival is closed, and replaced, when a session begins.
	arrival chan struct{}
}

// Open returns the registry of a store. The caller must close it.
func Open(ctx context.Context, s *store.Store, options Options) (*Registry, error) {
	r := &Registry{
		options: options, log: options.Log,
		records:  store.NewTable[*storev1.Cluster](s, "cluster", nil),
		presence: store.NewTable[*storev1.Presence](s, "presence", nil),
		sessions: map[string]*session{}, arrival: make(chan struct{}),
	}
	if err := r.readPresence(ctx); err != nil {
		return nil, err
	}
	r.ctx, r.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	returning, cancel := context.WithTimeout(r.ctx, returnGrace)
	r.returning = returning
	r.tasks.Go(func() {
		defer cancel()
		r.keepPresence()
	})
	return r, nil
}

// Close ends every session, and waits for the functions given to OnConnect.
func (r *Registry) Close() {
	r.mu.Lock()
	r.stop(problem.New(problem.Unavailable, "the server is shutting down"))
	r.mu.Unlock()
	r.tasks.Wait()
}

// Get returns a cluster as it is now, or problem.ClusterNotFound.
func (r *Registry) Get(ctx context.Context, name string) (*flotillav1.Cluster, error) {
	entry, err := r.records.Get(ctx, name)
	if err != nil {
		return nil, named(name, err)
	}
	return r.describe(entry.Value), nil
}

// Connect returns the module of a cluster's live session, whose calls fail with
// problem.Unavailable once that ends. Without a session it fails at once with
// problem.ClusterOffline, except that just after the server's start it waits
// for a cluster that was connected before.
func (r *Registry) Connect(ctx context.Context, name string) (module.Cluster, error) {
	for {
		r.mu.Lock()
		s, arrival := r.sessions[name], r.arrival
		r.mu.Unlock()
		if s != nil && s.ctx.Err() == nil {
			return s.module, nil
		}
		entry, err := r.records.Get(ctx, name)
		if err != nil {
			return nil, named(name, err)
		}
		if r.ctx.Err() != nil {
			return nil, context.Cause(r.ctx)
		}
		if r.returning.Err() != nil || !r.leftOver(entry.Value) || entry.Value.GetLocal() {
			select {
			case <-arrival:
				continue
			default:
				return nil, offline(r.describe(entry.Value))
			}
		}
		select {
		case <-arrival:
		case <-r.returning.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// OnConnect has f called, in a goroutine of its own, for each session that is
// live or begins later. Its context ends with the session, and f must then return.
func (r *Registry) OnConnect(f func(ctx context.Context, name string, c module.Cluster)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watchers = append(r.watchers, f)
	for _, s := range r.sessions {
		r.notify(f, s)
	}
}

// Online returns the number of live sessions.
func (r *Registry) Online() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.sessions)
}

// describe joins a record with what only the live sessions know.
func (r *Registry) describe(record *storev1.Cluster) *flotillav1.Cluster {
	cluster := proto.CloneOf(record.GetSummary())
	s := r.session(cluster.GetName())
	if s != nil {
		s.stamp(cluster)
	} else if r.leftOver(record) {
		cluster.LastSeen = timestamppb.New(r.lastSeenBefore(record))
	}
	switch {
	case s != nil && s.ctx.Err() == nil:
		cluster.State = flotillav1.ClusterState_CLUSTER_STATE_ONLINE
	case cluster.GetLastSeen() == nil:
		cluster.State = flotillav1.ClusterState_CLUSTER_STATE_PENDING
	default:
		cluster.State = flotillav1.ClusterState_CLUSTER_STATE_OFFLINE
	}
	return cluster
}

func offline(cluster *flotillav1.Cluster) error {
	name, seen := cluster.GetName(), cluster.GetLastSeen().AsTime()
	if cluster.GetLastSeen() == nil {
		return problem.New(problem.ClusterOffline,
			"cluster %s is offline: no agent has joined yet; run flotilla-agent there with its join token", name)
	}
	next := "check that its agent is running and can reach the server"
	if cluster.GetTransport() == flotillav1.Transport_TRANSPORT_LOCAL {
		next = "start the server with --local-cluster " + name
	}
	return problem.New(problem.ClusterOffline, "cluster %s is offline, last seen %s ago (%s): %s",
		name, time.Since(seen).Round(time.Second), seen.Format(time.RFC3339), next)
}

// named turns the store's "not found" into the user's.
func named(name string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return problem.New(problem.ClusterNotFound, "cluster %.80q not found: `flotilla cluster list` shows the known ones", name)
	}
	return err
}
