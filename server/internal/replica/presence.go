package replica

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	storeTimeout = 2 * Interval
	// largeSkew is a difference between clocks that users would notice in deadlines.
	largeSkew = 10 * time.Second
)

func (r *Roster) enter(ctx context.Context) error {
	if err := r.look(ctx); err != nil {
		return err
	}
	// A lone server with a full disk can still be read from.
	if err := r.renew(ctx); err != nil && r.options.Shared {
		return err
	}
	// Of two that come at once, at least one now sees the other.
	if err := r.look(ctx); err != nil {
		return err
	}
	r.tasks.Go(r.keep)
	for told := false; ; told = true {
		r.mu.Lock()
		rival, changed := r.rival(), r.changed
		if rival != nil && !told {
			r.options.Log.Info("waiting to see whether another server still uses the store", "server", rival.entry.Value.GetPlace())
		}
		r.mu.Unlock()
		if rival == nil {
			return context.Cause(r.ctx)
		}
		select {
		case <-changed:
		case <-r.ctx.Done():
			return context.Cause(r.ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Leave tells the others not to wait for this server. It may be repeated.
func (r *Roster) Leave() {
	r.stop(errLeft)
	r.tasks.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), Interval)
	defer cancel()
	_, err := r.table.Update(ctx, r.id, func(presence *storev1.Presence) error {
		if !presence.GetLeft() {
			presence.Alive, presence.Left = timestamppb.Now(), true
		}
		return nil
	})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		r.options.Log.Warn("could not record that the server has left", "error", err)
	}
}

func (r *Roster) keep() {
	interval := loneInterval
	if r.options.Shared {
		interval = Interval
	}
	renewal := time.NewTicker(interval)
	defer renewal.Stop()
	for failing := false; ; {
		var err error
		select {
		case <-renewal.C:
			err = errors.Join(r.renew(r.ctx), r.look(r.ctx))
		case <-r.poke:
			err = r.look(r.ctx)
		case <-r.ctx.Done():
			return
		}
		if err != nil && !failing && r.ctx.Err() == nil {
			r.options.Log.Warn("could not record that the server is present", "error", err)
		}
		failing = err != nil
	}
}

// renew also brings back a server that the others have forgotten, as the newest of all.
func (r *Roster) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	off := r.noteNATS()
	_, err := r.table.Update(ctx, r.id, func(presence *storev1.Presence) error {
		presence.Alive, presence.OffNats = timestamppb.Now(), off
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		err = r.enlist(ctx, off)
	}
	if err == nil {
		r.mu.Lock()
		r.renewed = time.Now()
		r.mu.Unlock()
	}
	return err
}

func (r *Roster) enlist(ctx context.Context, offNATS bool) error {
	entries, err := r.table.List(ctx, store.Query{})
	if err != nil {
		return err
	}
	own := &storev1.Presence{Alive: timestamppb.Now(), Linked: r.options.Linked, OffNats: offNATS, Place: r.options.Place}
	for _, entry := range entries {
		own.Rank = max(own.GetRank(), entry.Value.GetRank()+1)
	}
	r.mu.Lock()
	r.rank = own.GetRank()
	r.mu.Unlock()
	_, err = r.table.Create(ctx, r.id, own)
	return err
}

// look reads the others' records.
func (r *Roster) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	entries, err := r.table.List(ctx, store.Query{})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Nobody is blamed for a time in which the store was away, or this process paused.
	now := time.Now()
	if r.steady.IsZero() || r.options.Shared && now.Sub(r.looked) > Interval*3/2 {
		r.steady = now
	}
	r.looked = now
	changed := false
	for _, entry := range entries {
		if entry.Key != r.id {
			changed = r.note(entry, now) || changed
		}
	}
	for id, m := range r.members {
		if m.gone.IsZero() && min(now.Sub(m.heard), now.Sub(r.steady)) >= silence {
			r.options.Log.Warn("a server has gone silent", "server", m.entry.Value.GetPlace(), "replica", id)
			m.gone, changed = now, true
		}
	}
	if rival := r.rival(); rival != nil && rival.proven {
		r.stop(problem.New(problem.Conflict, "the server at %s is using this store: stop it, or start every server of the store with --nats-url, to run them as replicas",
			rival.entry.Value.GetPlace()))
	}
	if changed {
		close(r.changed)
		r.changed = make(chan struct{})
	}
	return nil
}

// note takes in a record, and reports whether its server has come or gone.
func (r *Roster) note(entry store.Entry[*storev1.Presence], now time.Time) bool {
	m, presence := r.members[entry.Key], entry.Value
	if m == nil {
		m = &member{}
		r.members[entry.Key] = m
	}
	if entry.Version == m.entry.Version {
		return false
	}
	first, wasPresent := m.entry.Version == "", m.gone.IsZero()
	if skew := now.Sub(presence.GetAlive().AsTime()); !first && !m.proven && skew.Abs() > largeSkew && r.steady.Before(m.heard) {
		r.options.Log.Warn("another server's clock differs from this one's, which shifts deadlines and soak times",
			"server", presence.GetPlace(), "behind_by", skew.Round(time.Second))
	}
	*m = member{entry: entry, heard: now, proven: !first}
	// An earlier run in this place has ended, as this one has its port. So has one
	// without a place: it is of store format 1, and came here by a migration.
	if presence.GetLeft() || !r.options.Shared || first && (presence.GetPlace() == r.options.Place || presence.GetPlace() == "") {
		m.gone = now
	}
	return first || wasPresent != m.gone.IsZero()
}

// rival returns a server that came before this one and can't work beside it.
func (r *Roster) rival() (found *member) {
	for id, m := range r.members {
		theirs := m.entry.Value
		earlier := cmp.Or(cmp.Compare(theirs.GetRank(), r.rank), cmp.Compare(id, r.id)) < 0
		if theirs != nil && m.gone.IsZero() && earlier && (!theirs.GetLinked() || !r.options.Linked) && (found == nil || m.proven) {
			found = m
		}
	}
	return found
}
