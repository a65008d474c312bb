// Package release keeps the record of each release and the content that it
// refers to, and says how a command changes a release's history.
package release

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// The values of a record's indexed state.
const (
	stateBusy = "busy"
	stateIdle = "idle"
	// stateUnused is for a name that was asked about and never sent a command.
	stateUnused = "unused"
)

// separator sorts before every character of a name, so keys sort as their parts do.
const separator = " "

// Entry is a release's record at one version.
type Entry = store.Entry[*storev1.Release]

// Ledger holds the releases of a store.
type Ledger struct {
	records *store.Table[*storev1.Release]
	plans   *store.Table[*storev1.Plan]
	blobs   *store.Blobs
	onRest  atomic.Pointer[func(*flotillav1.ReleaseRef)]
}

// NewLedger returns the ledger in a store.
func NewLedger(s *store.Store) *Ledger {
	return &Ledger{records: store.NewTable(s, store.ReleaseKind, indexOf), plans: store.NewTable[*storev1.Plan](s, "plan", nil), blobs: s.Blobs()}
}

// Plans returns the saved plans, whose content is kept as that of releases is.
func (l *Ledger) Plans() *store.Table[*storev1.Plan] { return l.plans }

// OnRest sets the function that is called, and must not block, when a release's
// queue has emptied or its record was swapped with no work queued.
func (l *Ledger) OnRest(f func(*flotillav1.ReleaseRef)) { l.onRest.Store(&f) }

func (l *Ledger) moved(r *storev1.Release) {
	if f := l.onRest.Load(); f != nil && len(r.GetQueue()) == 0 {
		(*f)(r.GetRef())
	}
}

func indexOf(r *storev1.Release) store.Index {
	index := store.Index{Cluster: r.GetRef().GetCluster(), Namespace: r.GetRef().GetNamespace(), State: stateIdle}
	switch {
	case len(r.GetQueue()) > 0 || len(r.GetFinished()) > 0:
		index.State = stateBusy
	case r.GetFence() == nil && len(r.GetHistory().GetRevisions()) == 0:
		index.State = stateUnused
	}
	return index
}

// Changing reports whether a release has unfinished work that may change its history.
func Changing(r *storev1.Release) bool {
	return slices.ContainsFunc(r.GetQueue(), func(work *storev1.Work) bool {
		verb := work.GetOperation().GetVerb()
		return verb != flotillav1.Verb_VERB_TEST && verb != flotillav1.Verb_VERB_SYNC
	})
}

// Key returns the text that identifies a release.
func Key(ref *flotillav1.ReleaseRef) string {
	return ref.GetCluster() + separator + ref.GetNamespace() + separator + ref.GetName()
}

// Name names a release for a user.
func Name(ref *flotillav1.ReleaseRef) string {
	return fmt.Sprintf("release %q in namespace %s of cluster %s", ref.GetName(), ref.GetNamespace(), ref.GetCluster())
}

// NotFound is the error for a release that has no revision.
func NotFound(ref *flotillav1.ReleaseRef) error {
	return problem.New(problem.ReleaseNotFound, "%s: not found", Name(ref))
}

// Get returns a release's record. One that was never stored is empty and has no version.
func (l *Ledger) Get(ctx context.Context, ref *flotillav1.ReleaseRef) (Entry, error) {
	entry, err := l.records.Get(ctx, Key(ref))
	if errors.Is(err, store.ErrNotFound) {
		return unstored(ref), nil
	}
	return entry, err
}

func unstored(ref *flotillav1.ReleaseRef) Entry {
	return Entry{Key: Key(ref), Value: &storev1.Release{Ref: ref, History: &storev1.History{}}}
}

// Swap stores an entry that Get returned, unless the record has changed since.
func (l *Ledger) Swap(ctx context.Context, entry Entry) (swapped bool, err error) {
	if entry.Version == "" {
		_, err = l.records.Create(ctx, entry.Key, entry.Value)
	} else {
		_, err = l.records.Swap(ctx, entry)
	}
	if store.LostRace(err) {
		return false, nil
	}
	if err == nil {
		l.moved(entry.Value)
	}
	return err == nil, err
}

// Update makes a change to a release's record, as one compare-and-swap. The
// change may run several times; its error leaves the record as it was.
func (l *Ledger) Update(ctx context.Context, ref *flotillav1.ReleaseRef, change func(*storev1.Release) error) (*storev1.Release, error) {
	for {
		found, busy := false, false
		entry, err := l.records.Update(ctx, Key(ref), func(r *storev1.Release) error {
			found, busy = true, len(r.GetQueue()) > 0
			return change(r)
		})
		if err == nil && busy {
			l.moved(entry.Value)
		}
		if found || !errors.Is(err, store.ErrNotFound) {
			return entry.Value, err
		}
		fresh := unstored(ref)
		if err := change(fresh.Value); err != nil {
			return nil, err
		}
		if swapped, err := l.Swap(ctx, fresh); swapped || err != nil {
			return fresh.Value, err
		}
	}
}

// Busy yields the releases that have unfinished business. Cluster and namespace
// narrow the list unless they are empty.
func (l *Ledger) Busy(ctx context.Context, cluster, namespace string) iter.Seq2[Entry, error] {
	return l.records.All(ctx, store.Query{Index: store.Index{Cluster: cluster, Namespace: namespace, State: stateBusy}})
}

// After yields the records whose keys follow the given one, narrowed as by Busy.
func (l *Ledger) After(ctx context.Context, cluster, namespace, key string) iter.Seq2[Entry, error] {
	return l.records.All(ctx, store.Query{Index: store.Index{Cluster: cluster, Namespace: namespace}, After: key})
}

// InCluster yields the records of a cluster.
func (l *Ledger) InCluster(ctx context.Context, cluster string) iter.Seq2[Entry, error] {
	return l.records.All(ctx, store.Query{Prefix: cluster + separator})
}
