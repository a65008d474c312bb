package cluster

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	replicav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/replica/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// patrol keeps sessions and records in step, whatever became of the hints.
func (r *Registry) patrol() {
	// lost has, by session, since when this server's record has had none behind it.
	lost := map[string]time.Time{}
	for failing := false; ; {
		_, changed := r.roster.Peers()
		select {
		case <-time.After(replica.Interval):
		case <-changed:
		case <-r.ctx.Done():
			return
		}
		err := r.settle(r.ctx)
		if r.roster.Replicated() {
			err = errors.Join(err, r.audit(r.ctx, lost), r.standBy())
		}
		if err != nil && !failing && r.ctx.Err() == nil {
			r.log.Warn("could not compare the sessions with the store", "error", err)
		}
		failing = err != nil
	}
}

// standBy takes the local cluster over if no replica holds it.
func (r *Registry) standBy() error {
	r.mu.Lock()
	local := r.local
	r.mu.Unlock()
	if local == nil {
		return nil
	}
	return r.holdLocal(local())
}

// settle records the end of the sessions of servers that have gone.
func (r *Registry) settle(ctx context.Context) error {
	gone := r.roster.Overdue()
	if len(gone) == 0 {
		return nil
	}
	leftOver := func(record *storev1.Cluster) bool {
		return record.GetConnected() && slices.Contains(gone, holderOf(record))
	}
	for entry, err := range r.records.All(ctx, store.Query{}) {
		if err == nil && leftOver(entry.Value) {
			err = r.disconnect(ctx, entry.Key, leftOver)
		}
		if err != nil {
			return err
		}
	}
	var errs []error
	for _, id := range gone {
		errs = append(errs, r.roster.Forget(ctx, id))
	}
	return errors.Join(errs...)
}

func (r *Registry) disconnect(ctx context.Context, name string, still func(*storev1.Cluster) bool) error {
	_, err := r.records.Update(ctx, name, func(record *storev1.Cluster) error {
		if still(record) {
			record.Summary.LastSeen = r.lastSeen(record)
			record.Connected, record.Returning = false, false
		}
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// audit compares this replica's sessions with the records that name it, in one list.
func (r *Registry) audit(ctx context.Context, lost map[string]time.Time) error {
	// Each of these was claimed before the list is read.
	r.mu.Lock()
	unlisted := maps.Clone(r.sessions)
	r.mu.Unlock()
	before := maps.Clone(lost)
	clear(lost)
	var errs []error
	for entry, err := range r.records.All(ctx, store.Query{Index: store.Index{State: r.roster.ID()}}) {
		id := entry.Value.GetSession()
		switch s := unlisted[entry.Key]; {
		case err != nil:
		case s != nil && s.id == id:
			s.judge(entry.Value)
			delete(unlisted, entry.Key)
		case before[id].IsZero():
			lost[id] = time.Now()
		case time.Now().Before(r.roster.Due(before[id])):
			lost[id] = before[id]
		default:
			lost[id] = before[id]
			err = r.disconnect(ctx, entry.Key, func(record *storev1.Cluster) bool { return record.GetSession() == id })
		}
		errs = append(errs, err)
	}
	for name := range unlisted {
		if err := r.verify(ctx, name); err != nil {
			return err
		}
	}
	return errors.Join(errs...)
}

// verify ends this server's session of a cluster if the record no longer stands for it.
func (r *Registry) verify(ctx context.Context, name string) error {
	s := r.session(name)
	if s == nil {
		return nil
	}
	entry, err := r.records.Get(ctx, name)
	switch {
	case errors.Is(err, store.ErrNotFound):
		s.end(removed(name))
	case err != nil:
		return err
	default:
		s.judge(entry.Value)
	}
	return nil
}

// judge takes a record that was read after the session began.
func (s *session) judge(record *storev1.Cluster) {
	switch left := time.Until(record.GetCertifiedUntil().AsTime()); {
	case s.key != nil && !bytes.Equal(record.GetAgentKey(), s.key):
		s.end(replaced(s.name))
	case record.GetSession() != s.id:
		s.end(displaced(s.name))
	case !record.GetConnected():
		s.end(errForsaken)
	case s.expiry != nil && left > 0:
		s.expiry.Reset(left)
	}
}

var errForsaken = problem.New(problem.Unavailable, "the other replicas have taken this one for dead")

func displaced(name string) error {
	return problem.New(problem.Unavailable, "a newer session of cluster %s took this one's place", name)
}

func (r *Registry) tell(name string) {
	r.options.Mesh.Tell(&replicav1.Hint{Body: &replicav1.Hint_Cluster{Cluster: name}})
}

func (r *Registry) hear(hint *replicav1.Hint) {
	name, forsaken := hint.GetCluster(), hint.GetGone() == r.roster.ID()
	if name == "" && !forsaken {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if forsaken {
		for _, s := range r.sessions {
			s.end(errForsaken)
		}
	} else if r.sessions[name] != nil && r.ctx.Err() == nil {
		r.tasks.Go(func() { _ = r.verify(r.ctx, name) }) // The patrol makes up for a failure.
	}
}
