package cluster

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// lookAgain is how often a wait for a cluster looks whether another replica has it.
const lookAgain = 200 * time.Millisecond

// indexOf lets a replica list the clusters that it holds.
func indexOf(record *storev1.Cluster) store.Index {
	if !record.GetConnected() {
		return store.Index{}
	}
	return store.Index{State: record.GetHolder()}
}

// holderOf knows the one name that servers had before there were replicas.
func holderOf(record *storev1.Cluster) string { return cmp.Or(record.GetHolder(), "server") }

// Held returns the module of a session that this server holds itself.
func (r *Registry) Held(name string) (module.Cluster, error) {
	if s := r.session(name); s != nil && s.ctx.Err() == nil {
		return s.module, nil
	}
	return nil, problem.New(problem.Unavailable, "the session of cluster %.80s has just ended, or moved to another replica", name)
}

// Here reports whether this server holds a cluster's session.
func (r *Registry) Here(name string) bool {
	s := r.session(name)
	return s != nil && s.ctx.Err() == nil
}

// Elsewhere reports whether another replica is known to hold a cluster's session.
func (r *Registry) Elsewhere(ctx context.Context, name string) bool {
	if !r.roster.Replicated() || r.Here(name) {
		return false
	}
	entry, err := r.records.Get(ctx, name)
	return err == nil && r.elsewhere(entry.Value)
}

// Confirm reports whether the store, which decides among replicas, gives a
// cluster's session to this one.
func (r *Registry) Confirm(ctx context.Context, name string) bool {
	return r.roster.Replicated() && r.verify(ctx, name) == nil && r.Here(name)
}

func (r *Registry) elsewhere(record *storev1.Cluster) bool {
	holder := holderOf(record)
	return r.roster.Replicated() && record.GetConnected() && !record.GetReturning() && holder != r.roster.ID() && r.roster.Standing(holder).Present
}

func (r *Registry) online(record *storev1.Cluster) bool {
	return r.Here(record.GetSummary().GetName()) || r.elsewhere(record)
}

// lastSeen is for a connected record. One presence stands for the heartbeats of
// all of its server's agents.
func (r *Registry) lastSeen(record *storev1.Cluster) *timestamppb.Timestamp {
	seen, holder := record.GetSummary().GetLastSeen(), holderOf(record)
	if alive := r.roster.Standing(holder).Alive; !record.GetReturning() && holder != r.roster.ID() && alive.After(seen.AsTime()) {
		return timestamppb.New(alive)
	}
	return seen
}

// reach is for a cluster that has no session here. It returns the way through
// another replica, or how long to wait before the next look, or why not to.
func (r *Registry) reach(record *storev1.Cluster, began time.Time) (module.Cluster, time.Duration, error) {
	name := record.GetSummary().GetName()
	if !record.GetConnected() {
		return nil, 0, offline(r.describe(record))
	}
	holder := r.roster.Standing(holderOf(record))
	grace := time.Until(holder.Due)
	switch {
	case r.elsewhere(record):
		if relayed := r.options.Mesh.Cluster(holderOf(record), name); relayed != nil {
			return relayed, 0, nil
		}
		// A long outage is not waited out again for each of a plan's clusters.
		if time.Now().After(r.roster.Due(r.options.Mesh.Down(holderOf(record), began)).Add(replica.Interval)) {
			return nil, 0, problem.New(problem.Unavailable, "cluster %s is connected to the replica at %s, which can't be reached through NATS", name, holder.Place)
		}
		return nil, lookAgain, nil
	// The holder ends this grace, in the record.
	case r.roster.Replicated() && (holder.Present || grace > 0):
		return nil, lookAgain, nil
	case holder.Present || grace <= 0 || record.GetLocal():
		return nil, 0, offline(r.describe(record))
	}
	return nil, grace, nil
}
