package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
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
	name string
	// id tells it from the cluster's other sessions in the record.
	id     string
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
	cluster.LastSeen, cluster.Refusal = timestamppb.New(s.lastHeard()), ""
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
		previous.end(displaced(s.name))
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
	log := r.log.With("cluster", s.name, "transport", s.transport.String())
	log.Info("cluster is online", "agent", s.agentVersion, "kubernetes", s.kubernetesVersion)
	select {
	case <-s.ctx.Done():
	case <-r.ctx.Done():
		s.end(context.Cause(r.ctx))
	}
	log.Info("session ended", "reason", context.Cause(s.ctx))
	r.recordEnd(s)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions[s.name] == s {
		delete(r.sessions, s.name)
	}
}

// claim records a session that is about to begin. Among replicas the record
// decides which session is the newest, so a failure refuses it. A lone server
// goes on: with a full disk, clusters can still be read.
func (r *Registry) claim(s *session) error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	s.id = rand.Text()
	err := r.record(s, func(record *storev1.Cluster) error {
		switch {
		case !bytes.Equal(record.GetAgentKey(), s.key) && s.key != nil:
			return replaced(s.name)
		case s.key == nil && (!record.GetLocal() || r.elsewhere(record)):
			return errTaken
		}
		s.stamp(record.GetSummary())
		record.Connected, record.Returning, record.Holder, record.Session = true, false, r.roster.ID(), s.id
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return removed(s.name)
	}
	if !r.roster.Replicated() && (problem.Is(err, problem.Storage) || problem.Is(err, problem.Unavailable)) {
		return nil
	}
	return err
}

// recordEnd leaves a cluster connected if it is to be waited for: by the next
// run of a server that stops, and by replicas, whose agents lose a session
// whenever a part of the way to them is replaced.
func (r *Registry) recordEnd(s *session) {
	_ = r.record(s, func(record *storev1.Cluster) error {
		unclaimed := !r.roster.Replicated() && r.session(s.name) == s && bytes.Equal(record.GetAgentKey(), s.key)
		if record.GetSession() == s.id || unclaimed && record.GetHolder() != r.roster.ID() {
			s.stamp(record.GetSummary())
			record.Holder, record.Returning = r.roster.ID(), r.roster.Replicated()
			record.Connected = record.GetConnected() && (r.roster.Replicated() || r.ctx.Err() != nil)
		}
		return nil
	})
}

func (r *Registry) record(s *session, change func(*storev1.Cluster) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), recordTimeout)
	defer cancel()
	_, err := r.records.Update(ctx, s.name, change)
	if problem.Is(err, problem.Storage) || problem.Is(err, problem.Unavailable) {
		r.log.Warn("could not record a session", "cluster", s.name, "error", err)
	}
	if err == nil {
		r.tell(s.name)
	}
	return err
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
