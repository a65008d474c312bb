package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
	"github.com/flotilla-sh/flotilla/server/internal/store/memory"
	"github.com/flotilla-sh/flotilla/server/internal/store/sqlite"
)

// The names of the drivers.
const (
	SQLite = "sqlite"
	Memory = "memory"
)

// Config says where a store is.
type Config struct {
	// Driver is SQLite, which is the default, or Memory.
	Driver string
	// DataDir is created if it is missing, and locked. Memory can do without.
	DataDir string
	// KeyFile holds the root key, by default DataDir/root.key. With neither, the
	// key lasts as long as the process.
	KeyFile string
}

// KeyPath returns the file that holds the root key.
func (c Config) KeyPath() string {
	if c.KeyFile == "" && c.DataDir != "" {
		return filepath.Join(c.DataDir, "root.key")
	}
	return c.KeyFile
}

// DatabasePath returns the file of the SQLite driver.
func (c Config) DatabasePath() string { return filepath.Join(c.DataDir, "flotilla.db") }

// Store is an open store. It is safe for concurrent use.
type Store struct {
	records driver.Records
	content driver.Blobs
	sealer  *sealer
	blobs   *Blobs
	closers []func() error

	id      string
	epoch   atomic.Uint64
	raising sync.Mutex
}

// Open opens a store, or creates it and its root key if it is empty.
func Open(ctx context.Context, config Config) (_ *Store, err error) {
	s := &Store{}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := s.connect(ctx, config); err != nil {
		return nil, err
	}
	if err := s.initialize(ctx, config.KeyPath()); err != nil {
		return nil, err
	}
	if err := s.ready(ctx, config.KeyPath()); err != nil {
		return nil, err
	}
	return s, nil
}

// Close waits for the writes under way and releases the data directory.
func (s *Store) Close() error {
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// Blobs returns the store's blobs.
func (s *Store) Blobs() *Blobs { return s.blobs }

func (s *Store) connect(ctx context.Context, config Config) error {
	switch config.Driver {
	case Memory:
		s.records, s.content = &memory.Records{}, &memory.Blobs{}
		if config.DataDir == "" {
			return nil
		}
		return s.lock(config.DataDir)
	case SQLite, "":
		if err := s.lock(config.DataDir); err != nil {
			return err
		}
		db, err := sqlite.Open(ctx, config.DatabasePath())
		if err != nil {
			return failure(ctx, "be opened", err)
		}
		s.use(db)
		return nil
	}
	return problem.New(problem.Invalid, "unknown storage driver %q: use %s or %s", config.Driver, SQLite, Memory)
}

func (s *Store) use(db *sqlite.DB) {
	s.records, s.content = db.Records(), db.Blobs()
	s.closers = append(s.closers, db.Close)
}

// ready makes a store with a header usable.
func (s *Store) ready(ctx context.Context, keyFile string) (err error) {
	if s.sealer == nil {
		if err := s.unlock(ctx, keyFile); err != nil {
			return err
		}
	}
	s.blobs, err = newBlobs(s)
	return err
}

// lock keeps other servers out of dir. The kernel releases the lock when the
// process dies, so it is never stale.
func (s *Store) lock(dir string) error {
	if dir == "" {
		return problem.New(problem.Invalid, "the store needs a data directory: set --data-dir")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return problem.New(problem.Storage, "cannot create the data directory: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return problem.New(problem.Storage, "cannot lock the data directory: %w", err)
	}
	if !locked {
		return problem.New(problem.Storage, "another flotilla-server is using the data directory %s: stop it, or choose another --data-dir", dir)
	}
	s.closers = append(s.closers, lock.Unlock)
	return nil
}
