// Package audit keeps the record of changes, reads of values and refusals.
//
// Each entry is a record of its own, under a key that no other replica makes, so
// writers never wait for each other and no driver needs more than it has.
package audit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	// DefaultRetention is how long entries are kept unless the operator says otherwise.
	DefaultRetention = 90 * 24 * time.Hour
	tidyInterval     = time.Hour
	// writeTimeout bounds a write, which goes on if its caller has left.
	writeTimeout = 30 * time.Second
)

// Stored is an entry as it was written.
type Stored = store.Entry[*flotillav1.AuditEntry]

// Log is safe for concurrent use. A nil Log records nothing.
type Log struct {
	entries   *store.Table[*flotillav1.AuditEntry]
	retention time.Duration
	log       hclog.Logger
	repeats   repeats

	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// Start returns the log in a store, which removes entries older than retention
// unless that is 0. The caller must stop it.
func Start(s *store.Store, retention time.Duration, log hclog.Logger) *Log {
	l := &Log{retention: retention, log: log, entries: store.NewTable(s, "audit", func(entry *flotillav1.AuditEntry) store.Index {
		return indexOf(entry.GetCluster(), entry.GetNamespace())
	})}
	ctx, stop := context.WithCancel(context.Background())
	l.stop, l.repeats.due = stop, map[*tally]bool{}
	l.tasks.Go(func() { wait.UntilWithContext(ctx, l.flush, flushInterval) })
	if retention > 0 {
		l.tasks.Go(func() { wait.UntilWithContext(ctx, l.tidy, min(tidyInterval, retention)) })
	}
	return l
}

// Stop writes the counts that are outstanding.
func (l *Log) Stop(ctx context.Context) {
	l.stop()
	l.tasks.Wait()
	l.flush(ctx)
}

// indexOf leaves out what is no name, as a refused caller chose these.
func indexOf(cluster, namespace string) store.Index {
	fit := func(name string) string {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return ""
		}
		return name
	}
	return store.Index{Cluster: fit(cluster), Namespace: fit(namespace)}
}

// Record stores an entry, at the present time.
func (l *Log) Record(ctx context.Context, entry *flotillav1.AuditEntry) (Stored, error) {
	entry.Time = timestamppb.Now()
	return l.create(ctx, newID(), entry)
}

func newID() string { return rand.Text()[:16] }

func (l *Log) create(ctx context.Context, id string, entry *flotillav1.AuditEntry) (Stored, error) {
	if l == nil {
		return Stored{}, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	bound(entry)
	entry.Count = max(entry.GetCount(), 1)
	stored, err := l.entries.Create(ctx, paging.NewestFirst(entry.GetTime().AsTime(), id), entry)
	if err != nil {
		return Stored{}, fmt.Errorf("writing the audit log: %w", err)
	}
	return stored, nil
}

// Amend stores the changes to an entry that Record returned. If that fails, the
// entry stays as it was and the server's log says so.
func (l *Log) Amend(ctx context.Context, stored Stored) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	bound(stored.Value)
	_, err := l.entries.Swap(ctx, stored)
	l.complain(stored.Value, err)
}

// Mention is Record for what goes ahead even if the store can't be written.
func (l *Log) Mention(ctx context.Context, entry *flotillav1.AuditEntry) {
	_, err := l.Record(ctx, entry)
	l.complain(entry, err)
}

func (l *Log) complain(entry *flotillav1.AuditEntry, err error) {
	if err != nil {
		l.log.Error("an audit entry could not be stored", "user", entry.GetUser(), "action", entry.GetAction(), "cluster", entry.GetCluster(),
			"namespace", entry.GetNamespace(), "release", entry.GetRelease(), "outcome", entry.GetOutcome(), "error", err)
	}
}

func (l *Log) tidy(ctx context.Context) {
	for entry, err := range l.entries.All(ctx, store.Query{After: paging.NewestFirst(time.Now().Add(-l.retention), "")}) {
		if err == nil {
			err = l.entries.Delete(ctx, entry)
		}
		if err != nil && !store.LostRace(err) && !errors.Is(err, context.Canceled) {
			l.log.Warn("removing old audit entries failed", "error", err)
		}
	}
}
