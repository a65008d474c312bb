package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/clock"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const (
	maxKeyLength = 1024
	pageSize     = 256
	// clusterPage is the longest page of a Kubernetes driver, which pays for every
	// record of the kind whatever the page's length.
	clusterPage = 16 * pageSize
)

type (
	// Version identifies one write of a record, and is never used again.
	Version = driver.Version
	// Index holds the fields that a Query selects by. They are not encrypted.
	Index = driver.Index
	// Query selects entries. The zero Query selects all.
	Query = driver.Query
)

// Entry is a value as it was at one version.
type Entry[T proto.Message] struct {
	Key     string
	Version Version
	Value   T
}

// Table holds the records of one kind. Every value that it reads is the caller's
// own copy.
type Table[T proto.Message] struct {
	store *Store
	kind  string
	index func(T) Index
}

// NewTable returns the table of a kind. Kinds that start with "store-" are the
// store's own. index gives the indexed fields of a value, and may be nil.
func NewTable[T proto.Message](s *Store, kind string, index func(T) Index) *Table[T] {
	return &Table[T]{store: s, kind: kind, index: index}
}

// Get returns an entry, or ErrNotFound.
func (t *Table[T]) Get(ctx context.Context, key string) (Entry[T], error) {
	record, err := t.store.records.Get(ctx, t.kind, key)
	if err != nil {
		return Entry[T]{}, failure(ctx, "be read", err)
	}
	return t.decode(record)
}

// Create adds an entry, or returns ErrExists.
func (t *Table[T]) Create(ctx context.Context, key string, value T) (Entry[T], error) {
	if key == "" || len(key) > maxKeyLength {
		return Entry[T]{}, problem.New(problem.Invalid, "the key of a %s must have 1 to %d bytes, not %d", t.kind, maxKeyLength, len(key))
	}
	return t.write(ctx, Entry[T]{Key: key, Value: value}, t.store.records.Create)
}

// Swap stores entry.Value if the record is still at entry.Version, and returns
// the entry with its new version. Otherwise it returns ErrConflict or ErrNotFound.
func (t *Table[T]) Swap(ctx context.Context, entry Entry[T]) (Entry[T], error) {
	return t.write(ctx, entry, t.store.records.Swap)
}

// Update lets change modify the current value and stores the result, starting
// again if another write came between. So change may run several times. Its error
// ends the update and is returned as it is. An unchanged value is not written.
func (t *Table[T]) Update(ctx context.Context, key string, change func(T) error) (Entry[T], error) {
	for attempt := 0; ; attempt++ {
		entry, err := t.Get(ctx, key)
		if err != nil {
			return Entry[T]{}, err
		}
		before, err := t.encode(entry.Value)
		if err != nil {
			return Entry[T]{}, err
		}
		if err := change(entry.Value); err != nil {
			return Entry[T]{}, err
		}
		after, err := t.encode(entry.Value)
		if err != nil {
			return Entry[T]{}, err
		}
		if bytes.Equal(before, after) {
			return entry, nil
		}
		if entry, err = t.put(ctx, entry, after, t.store.records.Swap); !errors.Is(err, ErrConflict) {
			return entry, err
		}
		// Without a pause, n writers of one record would make n² attempts.
		if !clock.Sleep(ctx, rand.N(100*time.Microsecond<<min(attempt, 8))) {
			return Entry[T]{}, ctx.Err()
		}
	}
}

// Delete removes the record if it is still at entry.Version. Otherwise it returns
// ErrConflict or ErrNotFound.
func (t *Table[T]) Delete(ctx context.Context, entry Entry[T]) error {
	return failure(ctx, "delete", t.store.records.Delete(ctx, t.kind, entry.Key, entry.Version))
}

// List returns the selected entries in key order.
func (t *Table[T]) List(ctx context.Context, query Query) ([]Entry[T], error) {
	records, err := t.store.records.List(ctx, t.kind, query)
	if err != nil {
		return nil, failure(ctx, "be read", err)
	}
	entries := make([]Entry[T], len(records))
	for i, record := range records {
		if entries[i], err = t.decode(record); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// All yields what List would return, reading a page at a time. It is no snapshot,
// and the loop may write. An unreadable entry yields an error and the rest follow;
// a failure of the backend yields an error and ends the sequence.
func (t *Table[T]) All(ctx context.Context, query Query) iter.Seq2[Entry[T], error] {
	return func(yield func(Entry[T], error) bool) {
		for record, err := range t.store.scan(ctx, t.kind, query) {
			var entry Entry[T]
			if err == nil {
				entry, err = t.decode(record)
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

func (s *Store) scan(ctx context.Context, kind string, query Query) iter.Seq2[driver.Record, error] {
	return func(yield func(driver.Record, error) bool) {
		page := query
		for seen := 0; query.Limit <= 0 || seen < query.Limit; seen += page.Limit {
			// Whoever has read far is likely to read on.
			page.Limit = max(pageSize, min(4*seen, s.longestPage))
			if query.Limit > 0 {
				page.Limit = min(page.Limit, query.Limit-seen)
			}
			records, err := s.records.List(ctx, kind, page)
			if err != nil {
				yield(driver.Record{}, failure(ctx, "be read", err))
				return
			}
			for _, record := range records {
				if !yield(record, nil) {
					return
				}
				page.After = record.Key
			}
			if len(records) < page.Limit {
				return
			}
		}
	}
}

// writer is a driver's Create or Swap.
type writer func(context.Context, string, driver.Record) (Version, error)

func (t *Table[T]) write(ctx context.Context, entry Entry[T], put writer) (Entry[T], error) {
	plain, err := t.encode(entry.Value)
	if err != nil {
		return Entry[T]{}, err
	}
	return t.put(ctx, entry, plain, put)
}

// put stores an entry, given its value's encoding.
func (t *Table[T]) put(ctx context.Context, entry Entry[T], plain []byte, put writer) (_ Entry[T], err error) {
	record := driver.Record{Key: entry.Key, Version: entry.Version, Value: t.store.sealer.seal(t.kind, entry.Key, plain)}
	if t.index != nil {
		record.Index = t.index(entry.Value)
	}
	if entry.Version, err = put(ctx, t.kind, record); err != nil {
		return Entry[T]{}, failure(ctx, "write", err)
	}
	return entry, nil
}

func (t *Table[T]) encode(value T) ([]byte, error) {
	plain, err := proto.MarshalOptions{Deterministic: true}.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding a %s: %w", t.kind, err)
	}
	return plain, nil
}

func (t *Table[T]) decode(record driver.Record) (Entry[T], error) {
	var zero T
	value := zero.ProtoReflect().Type().New().Interface().(T)
	plain, err := t.store.sealer.open(t.kind, record.Key, record.Value)
	if err == nil {
		err = proto.Unmarshal(plain, value)
	}
	if err != nil {
		return Entry[T]{}, damaged(t.kind, record.Key, err)
	}
	return Entry[T]{Key: record.Key, Version: record.Version, Value: value}, nil
}
