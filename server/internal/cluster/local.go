package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/flotilla-sh/flotilla/internal/version"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// ServeLocal makes m the module of a cluster, added if need be, until the
// registry is closed. Of the replicas that offer it, one at a time holds it.
func (r *Registry) ServeLocal(ctx context.Context, name string, m module.Cluster, kubernetesVersion string) error {
	entry, err := r.records.Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		entry, err = r.create(ctx, name, nil, &storev1.Cluster{Local: true})
	}
	if problem.Is(err, problem.Exists) {
		entry, err = r.records.Get(ctx, name) // Another replica came first.
	}
	if err != nil {
		return err
	}
	if !entry.Value.GetLocal() {
		return problem.New(problem.Exists, "cluster %s is served by an agent: choose another name, or remove that cluster first", name)
	}
	local := func() *session {
		live, end := context.WithCancelCause(r.ctx)
		return &session{
			name: name, module: m, ctx: live, end: end, lastHeard: time.Now,
			transport: flotillav1.Transport_TRANSPORT_LOCAL, agentVersion: version.String(), kubernetesVersion: kubernetesVersion,
		}
	}
	err = r.holdLocal(local())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.local = local
	return err
}

// errTaken says that another serves the local cluster.
var errTaken = errors.New("the cluster is served from elsewhere")

// holdLocal begins the session unless the cluster has one, here or elsewhere.
func (r *Registry) holdLocal(s *session) error {
	err := errTaken
	if r.session(s.name) == nil {
		err = r.claim(s)
	}
	if err == nil {
		return r.begin(s)
	}
	if s.end(err); errors.Is(err, errTaken) {
		return nil
	}
	return err
}

// notLocal refuses a change that only makes sense for an agent's cluster.
func (r *Registry) notLocal(record *storev1.Cluster) error {
	if record.GetLocal() && r.online(record) {
		return problem.New(problem.Conflict, "cluster %s is the server's own: first restart the server without --local-cluster", record.GetSummary().GetName())
	}
	return nil
}
