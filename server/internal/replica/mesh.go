package replica

import (
	"context"
	"crypto/tls"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/internal/tunnel"
	replicav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/replica/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
)

// window is all that NATS holds for one direction of a pair of replicas.
const window = 4 << 20

// Mesh keeps one link to each other replica, however many clusters there are: gRPC
// in mutual TLS in a tunnel. A nil Mesh, that of a lone server, tells and hears nothing.
type Mesh struct {
	roster *Roster
	client *nats.Conn
	space  tunnel.Space
	secure *tls.Config
	log    hclog.Logger
	server *grpc.Server

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu sync.RWMutex
	// relays has the links that are up, by replica.
	relays map[string]*link.Relay
	// down has since when each of the other links has been down.
	down      map[string]time.Time
	listeners map[*listener]struct{}
	onHint    []func(*replicav1.Hint)
	onLapse   []func()
}

// NewMesh returns a mesh that is not yet started. The caller must close it, before the client.
func NewMesh(roster *Roster, client *nats.Conn, authority *auth.Authority, log hclog.Logger) *Mesh {
	m := &Mesh{
		roster: roster, client: client, space: tunnel.Replicas(authority.Fingerprint()), secure: authority.ReplicaTLS(roster.ID()), log: log,
		relays: map[string]*link.Relay{}, down: map[string]time.Time{}, listeners: map[*listener]struct{}{},
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.server = grpc.NewServer(
		grpc.Creds(credentials.NewTLS(m.secure)), grpc.ConnectionTimeout(dialTimeout), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: silence, Timeout: silence}))
	return m
}

// Start calls the other replicas, and serves them the clusters that held finds.
func (m *Mesh) Start(held func(cluster string) (module.Cluster, error)) error {
	tunnels, err := tunnel.Listen(m.client, m.space, m.roster.ID())
	if err != nil {
		return err
	}
	replicav1.RegisterReplicaServiceServer(m.server, &service{mesh: m, held: held})
	m.tasks.Go(func() { _ = m.server.Serve(tunnels) }) // It ends only when it is stopped.
	m.tasks.Go(m.follow)
	return nil
}

// Close ends the links, which makes the others read the roster at once.
func (m *Mesh) Close() {
	m.stop()
	m.server.Stop()
	m.tasks.Wait()
}

// follow keeps a caller running for each replica that is present.
func (m *Mesh) follow() {
	callers := map[string]context.CancelFunc{}
	for {
		peers, changed := m.roster.Peers()
		for _, id := range peers {
			if callers[id] == nil {
				ctx, cancel := context.WithCancel(m.ctx)
				callers[id] = cancel
				m.tasks.Go(func() { m.call(ctx, id) })
			}
		}
		for id, cancel := range callers {
			if !slices.Contains(peers, id) {
				cancel()
				delete(callers, id)
				// It may be running yet, cut off from the store, and should let its agents go.
				m.Tell(&replicav1.Hint{Body: &replicav1.Hint_Gone{Gone: id}})
				m.lapse()
			}
		}
		select {
		case <-changed:
		case <-m.ctx.Done():
			return
		}
	}
}

// Cluster returns the module of a cluster whose session a replica holds, or nil
// if the link to that replica is down.
func (m *Mesh) Cluster(replica, name string) module.Cluster {
	if m == nil {
		return nil
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if relay := m.relays[replica]; relay != nil && relay.Err() == nil {
		return relay.Cluster(name)
	}
	return nil
}

// Down returns since when the link to a replica has been down, if that is
// before a time, and otherwise that time.
func (m *Mesh) Down(replica string, latest time.Time) time.Time {
	if m == nil {
		return latest
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if since, ok := m.down[replica]; ok && since.Before(latest) {
		return since
	}
	return latest
}

// Heard reports whether another replica listens to this one's hints, as each
// does for as long as it reaches this one and finds it present.
func (m *Mesh) Heard() bool {
	if m == nil {
		return false
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.listeners) > 0
}

// Linked returns how many other replicas can be reached.
func (m *Mesh) Linked() int {
	if m == nil {
		return 0
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.relays)
}

// Self returns this replica's ID, or "" for a lone server.
func (m *Mesh) Self() string {
	if m == nil {
		return ""
	}
	return m.roster.ID()
}

// Other reports whether an ID is that of another replica that is present.
func (m *Mesh) Other(id string) bool {
	return m != nil && id != "" && id != m.roster.ID() && m.roster.Standing(id).Present
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
