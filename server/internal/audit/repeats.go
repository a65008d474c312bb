package audit

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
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

type tally struct {
	// created is closed once key is set, or the entry could not be stored.
	created chan struct{}
	key     string
	count   int64
	last    time.Time
}

// Count records an entry that a caller can cause at will. The first is stored at
// once, and those like it only raise its count.
func (l *Log) Count(ctx context.Context, entry *flotillav1.AuditEntry) {
	if l == nil {
		return
	}
	bound(entry)
	t, first := l.repeats.add(entry)
	if first == nil {
		return
	}
	defer close(t.created)
	stored, err := l.Record(ctx, first)
	t.key = stored.Key
	l.complain(first, err)
}

// add counts an entry, and returns the one to store if it starts a tally.
func (r *repeats) add(entry *flotillav1.AuditEntry) (*tally, *flotillav1.AuditEntry) {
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
		if r.due == nil {
			r.due = map[*tally]bool{}
		}
		t.count, t.last, r.due[t] = t.count+1, now, true
		return t, nil
	}
	r.made[user]++
	r.tallies[key] = &tally{created: make(chan struct{}), count: 1}
	return r.tallies[key], entry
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
	r.due = nil
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	for t := range due {
		if <-t.created; t.key == "" {
			continue
		}
		_, err := l.entries.Update(ctx, t.key, func(entry *flotillav1.AuditEntry) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			entry.Count, entry.LastTime = t.count, timestamppb.New(t.last)
			return nil
		})
		if err != nil {
			l.log.Warn("the count of an audit entry could not be stored", "error", err)
		}
	}
}
