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

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/audit"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// Options configure a Registry.
type Options struct {
	Authority *auth.Authority
	Audit     *audit.Log
	// GRPCAddress and NATSAddress go into join tokens. One may be empty.
	GRPCAddress, NATSAddress string
	// NATSURLs go there too, and name an external NATS cluster.
	NATSURLs []string
	Roster   *replica.Roster
	// Mesh is nil unless the roster is of replicas.
	Mesh *replica.Mesh
	// CertificateLifetime is that of agents' certificates.
	CertificateLifetime time.Duration
	Log                 hclog.Logger
}

// Registry holds the clusters. It is safe for concurrent use.
type Registry struct {
	options Options
	log     hclog.Logger
	records *store.Table[*storev1.Cluster]
	roster  *replica.Roster

	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup

	// admission is shared from reading a record until its session is in place,
	// so that a revocation, which takes it alone, can't miss that session.
	admission sync.RWMutex

	mu       sync.Mutex
	sessions map[string]*session
	watchers []func(context.Context, string, module.Cluster)
	// local makes the session of the server's own cluster, if it has one.
	local func() *session
	// arrival is closed, and replaced, when a session begins.
	arrival chan struct{}
}

// Open returns the registry of a store. The caller must close it.
func Open(ctx context.Context, s *store.Store, options Options) *Registry {
	r := &Registry{
		options: options, log: options.Log, roster: options.Roster,
		records:  store.NewTable(s, "cluster", indexOf),
		sessions: map[string]*session{}, arrival: make(chan struct{}),
	}
	r.ctx, r.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	options.Mesh.OnHint(r.hear)
	r.tasks.Go(r.patrol)
	if r.roster.Replicated() {
		r.tasks.Go(r.shed)
	}
	return r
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

// Connect returns the module of a cluster's live session, on whichever replica.
// Its calls fail with problem.Unavailable once that ends. Without a session it
// fails at once with problem.ClusterOffline, except that it waits out the grace
// of a cluster whose agent is expected back.
func (r *Registry) Connect(ctx context.Context, name string) (module.Cluster, error) {
	for began := time.Now(); ; {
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
		relayed, pause, err := r.reach(entry.Value, began)
		if relayed != nil {
			return relayed, nil
		}
		select {
		case <-arrival:
			continue
		default:
			if err != nil {
				return nil, err
			}
		}
		select {
		case <-arrival:
		case <-time.After(pause):
		case <-r.ctx.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// OnConnect has f called, in a goroutine of its own, for each of this server's
// sessions that is live or begins later. Its context ends with the session, and
// f must then return.
func (r *Registry) OnConnect(f func(ctx context.Context, name string, c module.Cluster)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watchers = append(r.watchers, f)
	for _, s := range r.sessions {
		r.notify(f, s)
	}
}

// Online returns the number of this server's live sessions.
func (r *Registry) Online() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.sessions)
}

// describe joins a record with what only the live sessions know.
func (r *Registry) describe(record *storev1.Cluster) *flotillav1.Cluster {
	cluster := proto.CloneOf(record.GetSummary())
	holder := r.roster.ID()
	if s := r.session(cluster.GetName()); s != nil {
		s.stamp(cluster)
	} else if record.GetConnected() {
		holder, cluster.LastSeen = holderOf(record), r.lastSeen(record)
	}
	switch {
	case r.online(record):
		cluster.State = flotillav1.ClusterState_CLUSTER_STATE_ONLINE
		if r.roster.Replicated() {
			cluster.Replica = r.roster.Standing(holder).Place
		}
	case cluster.GetLastSeen() == nil && cluster.GetRefusal() == "":
		cluster.State = flotillav1.ClusterState_CLUSTER_STATE_PENDING
	default:
		cluster.State = flotillav1.ClusterState_CLUSTER_STATE_OFFLINE
	}
	return cluster
}

func offline(cluster *flotillav1.Cluster) error {
	name, seen := cluster.GetName(), cluster.GetLastSeen().AsTime()
	if cluster.GetRefusal() != "" {
		return problem.New(problem.ClusterOffline, "cluster %s is offline: %s", name, cluster.GetRefusal())
	}
	if cluster.GetLastSeen() == nil {
		return problem.New(problem.ClusterOffline,
			"cluster %s is offline: no agent has joined yet; run flotilla-agent there with its join token", name)
	}
	next := "check that its agent is running and can reach the server"
	if cluster.GetTransport() == flotillav1.Transport_TRANSPORT_LOCAL {
		next = "start the server with --local-cluster " + name
	}
	return problem.New(problem.ClusterOffline, "cluster %s is offline, last seen %s ago (%s): %s",
		name, max(time.Since(seen), 0).Round(time.Second), seen.Format(time.RFC3339), next)
}

// named turns the store's "not found" into the user's.
func named(name string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return problem.New(problem.ClusterNotFound, "cluster %.80q not found: `flotilla cluster list` shows the known ones", name)
	}
	return err
}
