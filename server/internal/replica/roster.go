// Package replica is how the servers of one store know and reach each other.
//
// The [Roster] says which are present. It rests on the store alone, and compares
// no clocks: a server is gone once its record has not changed for a while.
//
// The [Mesh] joins those that are, through NATS. It relays calls to the clusters
// whose sessions another holds, and carries hints, all of which may be lost.
package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	// Interval is how often a server of a shared store renews its presence, and reads the others'.
	Interval = 2 * time.Second
	// loneInterval only bounds the error in when clusters were last seen.
	loneInterval = 30 * time.Second
	// silence is how long a record may stand still, in a store that answers.
	silence = 4 * Interval
	// Grace is how long agents get to come back: twice their longest pause with default flags.
	Grace = 10 * time.Second
)

// Options describe a server to the others.
type Options struct {
	// Shared is whether other processes can open the store at the same time.
	Shared bool
	// Linked is whether this server joins an external NATS cluster.
	Linked bool
	// OnNATS, unless it is nil, reports whether that connection is up.
	OnNATS func() bool
	// Place is the host name and listening address, which no two live servers share.
	Place string
	Log   hclog.Logger
}

// Roster is one server's view of all. It is safe for concurrent use.
type Roster struct {
	options Options
	id      string
	table   *store.Table[*storev1.Presence]
	poke    chan struct{}

	// ctx ends when this server leaves, or finds that it must.
	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup

	mu      sync.Mutex
	rank    uint64
	members map[string]*member
	// The store has answered without a break from steady to looked.
	steady, looked time.Time
	// renewed is when the store last took this server's presence.
	renewed time.Time
	// lostNATS is zero while the connection is up.
	lostNATS time.Time
	// changed is closed, and replaced, when a server comes or goes.
	changed chan struct{}
}

// member is another server. Its times are by this server's clock.
type member struct {
	entry store.Entry[*storev1.Presence]
	heard time.Time
	// gone is zero while it is present.
	gone time.Time
	// proven is whether it was seen to renew, and forgotten whether Forget was called since.
	proven, forgotten bool
}

// Standing is what is known of a server.
type Standing struct {
	Present bool
	Place   string
	// Alive is when it last renewed its presence.
	Alive time.Time
	// Due, for one that is gone, is when its agents have had time to go elsewhere.
	Due time.Time
}

// ID names this run of this server.
func (r *Roster) ID() string { return r.id }

// Replicated reports whether other servers may be working beside this one.
func (r *Roster) Replicated() bool { return r.options.Shared && r.options.Linked }

// Context ends, with the cause, if this server may not go on beside the others.
func (r *Roster) Context() context.Context { return r.ctx }

// Standing tells of a server. One never heard of may have only just come, so it
// counts as present until it has been silent like any other.
func (r *Roster) Standing(id string) Standing {
	if id == r.id {
		return Standing{Present: true, Place: r.options.Place, Alive: time.Now()}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.members[id]
	if m == nil {
		m = &member{heard: time.Now()}
		if r.members[id] = m; !r.Replicated() {
			m.gone = r.steady
		}
		r.Refresh()
	}
	return Standing{Present: m.gone.IsZero(), Place: m.entry.Value.GetPlace(), Alive: m.entry.Value.GetAlive().AsTime(), Due: r.due(m.gone)}
}

// Due returns when the grace that began at a time is over.
func (r *Roster) Due(began time.Time) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.due(began)
}

// due starts the grace again after an outage of the store, in which no replica admits an agent.
func (r *Roster) due(began time.Time) time.Time {
	if r.Replicated() && time.Since(r.looked) > 2*Interval {
		return time.Now().Add(Grace)
	}
	if r.Replicated() && r.steady.After(began) {
		began = r.steady
	}
	return began.Add(Grace)
}

// Peers returns the other replicas that are present, and a channel that is closed when they change.
func (r *Roster) Peers() (ids []string, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, m := range r.members {
		if m.gone.IsZero() && m.entry.Value.GetLinked() {
			ids = append(ids, id)
		}
	}
	return ids, r.changed
}

// Overdue returns the servers whose grace is over, and which are not yet forgotten.
func (r *Roster) Overdue() (ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, m := range r.members {
		if !m.gone.IsZero() && !m.forgotten && !time.Now().Before(r.due(m.gone)) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Forget removes the record of a server on which no other record relies any more.
func (r *Roster) Forget(ctx context.Context, id string) error {
	r.mu.Lock()
	m := r.members[id]
	entry, gone := m.entry, !m.gone.IsZero()
	r.mu.Unlock()
	if gone && entry.Version != "" {
		if err := r.table.Delete(ctx, entry); err != nil && !store.LostRace(err) {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	m.forgotten = !m.gone.IsZero()
	return nil
}

// Refresh has the others' records read soon.
func (r *Roster) Refresh() {
	select {
	case r.poke <- struct{}{}:
	default:
	}
}

var errLeft = errors.New("the server has left")

// Join makes this server present. If it can't work beside a server that came
// earlier, it waits to see whether that one lives, and fails if so. The caller must leave.
func Join(ctx context.Context, s *store.Store, options Options) (*Roster, error) {
	r := &Roster{
		options: options, id: strings.ToLower(rand.Text()), table: store.NewTable[*storev1.Presence](s, "presence", nil),
		poke: make(chan struct{}, 1), members: map[string]*member{}, changed: make(chan struct{}),
	}
	r.ctx, r.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := r.enter(ctx); err != nil {
		r.Leave()
		return nil, err
	}
	return r, nil
}
