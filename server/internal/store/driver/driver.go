// Package driver holds the two contracts that a storage backend implements.
//
// They ask only for what SQL, the Kubernetes API and object stores can all give:
// no transaction spans two records, and versions are opaque. Values arrive
// encrypted. Package drivertest checks an implementation.
package driver

import (
	"context"
	"errors"
)

// The outcomes that callers branch on. Any other error is a failure of the
// backend, after which a write may or may not have happened.
var (
	ErrNotFound = errors.New("not found in the store")
	ErrExists   = errors.New("already in the store")
	ErrConflict = errors.New("changed in the store since it was read")
)

// Version identifies one write of a record. It is never empty, can only be
// compared for equality, and is not used again after a delete.
type Version string

// Index holds the fields that a list can select by. They are not encrypted.
type Index struct {
	Cluster, Namespace, State string
}

// Selects reports whether fields matches every field of i that is set.
func (i Index) Selects(fields Index) bool {
	return (i.Cluster == "" || i.Cluster == fields.Cluster) &&
		(i.Namespace == "" || i.Namespace == fields.Namespace) &&
		(i.State == "" || i.State == fields.State)
}

// Record is a value under a key. Keys are unique within a kind, may hold any
// bytes, and are ordered bytewise.
type Record struct {
	Key     string
	Version Version
	Index   Index
	Value   []byte
	// Display is for a backend that shows records to people. Reads need not return it.
	Display Display
}

// Display says in plain text what a release's record holds.
type Display struct {
	Release, Status string
	Revision        int64
}

// Query selects records of one kind. The zero Query selects all.
type Query struct {
	// Index fields that are set must match.
	Index Index
	// Prefix keeps the keys that start with it.
	Prefix string
	// After keeps the keys that sort after it.
	After string
	// Limit is the most records to return; zero means no limit.
	Limit int
}

// Records stores small values that change. It is safe for concurrent use. A write
// that returned nil is durable, and every later read sees it. Neither side
// modifies a Value that it has passed or been given.
type Records interface {
	// Get returns a record, or ErrNotFound.
	Get(ctx context.Context, kind, key string) (Record, error)
	// Create adds a record, whatever its Version, or returns ErrExists.
	Create(ctx context.Context, kind string, record Record) (Version, error)
	// Swap replaces a record that is still at record.Version, or returns
	// ErrConflict or ErrNotFound.
	Swap(ctx context.Context, kind string, record Record) (Version, error)
	// Delete removes a record that is still at version, or returns ErrConflict or
	// ErrNotFound.
	Delete(ctx context.Context, kind, key string, version Version) error
	// List returns records in key order, fewer than the limit only at the end.
	List(ctx context.Context, kind string, query Query) ([]Record, error)
	// Kinds returns the kinds that have records, sorted.
	Kinds(ctx context.Context) ([]string, error)
}

// Blobs stores large values that never change, with the guarantees of Records.
// Keys consist of lower-case letters, digits and hyphens.
type Blobs interface {
	// Put stores data. A key is only ever put with the same data.
	Put(ctx context.Context, key string, data []byte) error
	// Get returns what was put, or ErrNotFound.
	Get(ctx context.Context, key string) ([]byte, error)
	// Delete removes a key, which need not exist.
	Delete(ctx context.Context, key string) error
	// Keys returns up to limit keys that sort after the given one, in order, and
	// fewer only at the end.
	Keys(ctx context.Context, after string, limit int) ([]string, error)
}
