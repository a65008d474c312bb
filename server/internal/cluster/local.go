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
// registry is closed.
func (r *Registry) ServeLocal(ctx context.Context, name string, m module.Cluster, kubernetesVersion string) error {
	entry, err := r.records.Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		entry, err = r.create(ctx, name, nil, &storev1.Cluster{Local: true})
	}
	if err != nil {
		return err
	}
	if !entry.Value.GetLocal() {
		return problem.New(problem.Exists, "cluster %s is served by an agent: choose another name, or remove that cluster first", name)
	}
	live, end := context.WithCancelCause(r.ctx)
	return r.begin(&session{
		name: name, module: m, ctx: live, end: end, lastHeard: time.Now,
		transport: flotillav1.Transport_TRANSPORT_LOCAL, agentVersion: version.String(), kubernetesVersion: kubernetesVersion,
	})
}

// notLocal refuses a change that only makes sense for an agent's cluster.
func (r *Registry) notLocal(name string) error {
	if s := r.session(name); s != nil && s.transport == flotillav1.Transport_TRANSPORT_LOCAL {
		return problem.New(problem.Conflict, "cluster %s is the server's own: first restart the server without --local-cluster", name)
	}
	return nil
}
