package audit

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	// window is how long repeats are counted in one entry.
	window        = time.Hour
	flushInterval = 5 * time.Second
	// How many distinct entries a replica makes in a window, for all strangers
	// together and for each user. The rest are counted in one more.
	strangersEntries = 50
	usersEntries     = 500
)

// repeats has the entries whose repeats are being counted.
type repeats struct {
	// flushing is held for a whole flush, so that one who lists sees its writes.
	flushing sync.Mutex

	mu      sync.Mutex
	opened  time.Time
	tallies map[string]*tally
	made    map[string]int
	// due has the tallies whose counts are ahead of the store.
	due map[*tally]bool
}

// tally is an entry and its repeats. Only its count and last time ever change.
type tally struct {
	id    string
	first *flotillav1.AuditEntry
	count int64
	last  time.Time
}

// Count records an entry that a caller can cause at will. The first is stored at
// once, and those like it only raise its count.
func (l *Log) Count(ctx context.Context, entry *flotillav1.AuditEntry) {
	if l == nil {
		return
	}
	bound(entry)
	t, starts := l.repeats.add(entry)
	if !starts {
		return
	}
	if _, err := l.create(ctx, t.id, proto.CloneOf(t.first)); err != nil && !errors.Is(err, store.ErrExists) {
		l.complain(t.first, err)
		l.repeats.postpone(t)
	}
}

// add counts an entry, and reports whether it starts a tally.
func (r *repeats) add(entry *flotillav1.AuditEntry) (_ *tally, starts bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, user := time.Now(), entry.GetUser()
	if now.Sub(r.opened) >= window {
		r.opened, r.tallies, r.made = now, map[string]*tally{}, map[string]int{}
	}
	allowance := usersEntries
	if user == "" {
		allowance = strangersEntries
	}
	if r.tallies[likeness(entry)] == nil && r.made[user] >= allowance {
		entry = &flotillav1.AuditEntry{User: user, Action: "other", Outcome: entry.GetOutcome(), Problem: problem.ToProto(
			problem.New(entry.GetProblem().GetReason(), "more than the limit of %d different ones in an hour, which are only counted", allowance))}
	}
	key := likeness(entry)
	if t := r.tallies[key]; t != nil {
		t.count, t.last, r.due[t] = t.count+1, now, true
		return t, false
	}
	r.made[user]++
	t := &tally{id: newID(), first: proto.CloneOf(entry), count: 1}
	t.first.Time, r.tallies[key] = timestamppb.New(now), t
	return t, true
}

// postpone leaves a tally that could not be stored for the next flush.
func (r *repeats) postpone(t *tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.due[t] = true
}

func likeness(entry *flotillav1.AuditEntry) string {
	// Its texts are valid, and nothing else can fail the encoding.
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(entry)
	return string(data)
}

// flush brings the stored counts up to date.
func (l *Log) flush(ctx context.Context) {
	r := &l.repeats
	r.flushing.Lock()
	defer r.flushing.Unlock()
	r.mu.Lock()
	due := r.due
	r.due = map[*tally]bool{}
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	var err error
	for t := range due {
		// A store that has failed once is not asked again for each of the rest.
		if err == nil {
			err = l.update(ctx, t)
		}
		if err != nil {
			r.postpone(t)
		}
	}
	if err != nil {
		l.log.Warn("the counts of audit entries could not be stored, and are kept for later", "error", err)
	}
}

// update stores a tally's count, and its entry if that is still missing.
func (l *Log) update(ctx context.Context, t *tally) error {
	entry := proto.CloneOf(t.first)
	l.repeats.mu.Lock()
	if entry.Count = t.count; t.count > 1 {
		entry.LastTime = timestamppb.New(t.last)
	}
	l.repeats.mu.Unlock()
	_, err := l.entries.Update(ctx, paging.NewestFirst(entry.GetTime().AsTime(), t.id), func(stored *flotillav1.AuditEntry) error {
		stored.Count, stored.LastTime = entry.GetCount(), entry.GetLastTime()
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		_, err = l.create(ctx, t.id, entry)
	}
	return err
}
