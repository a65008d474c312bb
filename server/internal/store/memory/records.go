// Package memory is the storage driver that keeps everything in the process, and
// loses it when the process ends.
package memory

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// Records implements driver.Records. The zero value is ready to use.
type Records struct {
	mu     sync.RWMutex
	kinds  map[string]map[string]driver.Record
	writes uint64
}

// Get implements driver.Records.
func (r *Records) Get(_ context.Context, kind, key string) (driver.Record, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	record, ok := r.kinds[kind][key]
	if !ok {
		return driver.Record{}, driver.ErrNotFound
	}
	return record, nil
}

// Create implements driver.Records.
func (r *Records) Create(_ context.Context, kind string, record driver.Record) (driver.Version, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, ok := r.kinds[kind][record.Key]; ok {
		return "", driver.ErrExists
	}
	if r.kinds == nil {
		r.kinds = map[string]map[string]driver.Record{}
	}
	if r.kinds[kind] == nil {
		r.kinds[kind] = map[string]driver.Record{}
	}
	return r.put(kind, record), nil
}

// Swap implements driver.Records.
func (r *Records) Swap(_ context.Context, kind string, record driver.Record) (driver.Version, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.expect(kind, record.Key, record.Version); err != nil {
		return "", err
	}
	return r.put(kind, record), nil
}

// Delete implements driver.Records.
func (r *Records) Delete(_ context.Context, kind, key string, version driver.Version) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.expect(kind, key, version); err != nil {
		return err
	}
	delete(r.kinds[kind], key)
	return nil
}

// List implements driver.Records.
func (r *Records) List(_ context.Context, kind string, query driver.Query) ([]driver.Record, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var found []driver.Record
	for _, record := range r.kinds[kind] {
		if matches(record, query) {
			found = append(found, record)
		}
	}
	slices.SortFunc(found, func(a, b driver.Record) int { return strings.Compare(a.Key, b.Key) })
	if query.Limit > 0 {
		found = found[:min(query.Limit, len(found))]
	}
	return found, nil
}

// Kinds implements driver.Records.
func (r *Records) Kinds(context.Context) ([]string, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var kinds []string
	for kind, records := range r.kinds {
		if len(records) > 0 {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds, nil
}

func (r *Records) expect(kind, key string, version driver.Version) error {
	switch current, ok := r.kinds[kind][key]; {
	case !ok:
		return driver.ErrNotFound
	case current.Version != version:
		return driver.ErrConflict
	}
	return nil
}

func (r *Records) put(kind string, record driver.Record) driver.Version {
	r.writes++
	record.Version = driver.Version(strconv.FormatUint(r.writes, 10))
	r.kinds[kind][record.Key] = record
	return record.Version
}

func matches(record driver.Record, query driver.Query) bool {
	return record.Key > query.After && strings.HasPrefix(record.Key, query.Prefix) && query.Index.Selects(record.Index)
}
