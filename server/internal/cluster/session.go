package cluster

import (
	"bytes"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/link"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// recordTimeout bounds a write that notes a session's start or end.
const recordTimeout = 5 * time.Second

// session is the way to a cluster while it lasts. The local cluster has one too.
type session struct {
	name   string
	module module.Cluster
	ctx    context.Context
	end    func(reason error)

	transport                       flotillav1.Transport
	agentVersion, kubernetesVersion string
	scope                           *flotillav1.AgentScope
	lastHeard                       func() time.Time

	// key is the agent's, and expiry ends the session with its certificate.
	key    []byte
	expiry *time.Timer
}

func (s *session) stamp(cluster *flotillav1.Cluster) {
	cluster.LastSeen = timestamppb.New(s.lastHeard())
	cluster.Transport, cluster.AgentVersion, cluster.Scope = s.transport, s.agentVersion, s.scope
	if s.kubernetesVersion != "" {
		cluster.KubernetesVersion = s.kubernetesVersion
	}
}

func (r *Registry) session(name string) *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sessions[name]
}

// begin makes s its cluster's session. The newest wins, as an agent that calls
// again has given up on the link that the server still thinks alive.
func (r *Registry) begin(s *session) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	if previous := r.sessions[s.name]; previous != nil {
		previous.end(problem.New(problem.Unavailable, "a newer session of cluster %s took this one's place", s.name))
	}
	r.sessions[s.name] = s
	close(r.arrival)
	r.arrival = make(chan struct{})
	r.tasks.Go(func() { r.follow(s) })
	for _, f := range r.watchers {
		r.notify(f, s)
	}
	return nil
}

// notify needs r.mu.
func (r *Registry) notify(f func(context.Context, string, module.Cluster), s *session) {
	if r.ctx.Err() != nil {
		return
	}
	r.tasks.Go(func() {
		defer link.Contain(r.log.With("cluster", s.name), new(error))
		f(s.ctx, s.name, s.module)
	})
}

func (r *Registry) follow(s *session) {
	log := r.log.With("cluster", s.name, "transport", s.transport)
	log.Info("cluster is online", "agent", s.agentVersion, "kubernetes", s.kubernetesVersion)
	r.record(s, true)
	select {
	case <-s.ctx.Done():
	case <-r.ctx.Done():
		s.end(context.Cause(r.ctx))
	}
	log.Info("session ended", "reason", context.Cause(s.ctx))
	// A cluster that the server leaves stays connected, so the next run waits for it.
	r.record(s, r.ctx.Err() != nil)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions[s.name] == s {
		delete(r.sessions, s.name)
	}
}

// record may fail without ending the session: with a full disk, clusters can
// still be read.
func (r *Registry) record(s *session, connected bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), recordTimeout)
	defer cancel()
	_, err := r.records.Update(ctx, s.name, func(record *storev1.Cluster) error {
		if r.session(s.name) == s && bytes.Equal(record.GetAgentKey(), s.key) {
			s.stamp(record.GetSummary())
			record.Connected = connected
		}
		return nil
	})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		r.log.Warn("could not record a session", "cluster", s.name, "error", err)
	}
}

// revoke ends a cluster's session unless it is that of the key, which may be
// nil. The record must already say so.
func (r *Registry) revoke(name string, except []byte, reason error) {
	r.admission.Lock()
	defer r.admission.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.sessions[name]; s != nil && !bytes.Equal(s.key, except) {
		s.end(reason)
		delete(r.sessions, name)
	}
}
