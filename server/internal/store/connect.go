package store

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
	"github.com/flotilla-sh/flotilla/server/internal/store/kube"
	"github.com/flotilla-sh/flotilla/server/internal/store/memory"
	"github.com/flotilla-sh/flotilla/server/internal/store/postgres"
	"github.com/flotilla-sh/flotilla/server/internal/store/sqlite"
)

type database interface {
	Records() driver.Records
	Blobs() driver.Blobs
	Close() error
}

func (s *Store) use(db database) {
	s.records, s.content = db.Records(), db.Blobs()
	s.closers = append(s.closers, db.Close)
}

// connect opens the record driver, with its inline blobs, for writing.
func (s *Store) connect(ctx context.Context, config Config) error {
	if err := config.check(); err != nil {
		return err
	}
	if !config.Shared() && (config.Driver != Memory || config.DataDir != "") {
		if err := s.lock(config.DataDir); err != nil {
			return err
		}
	}
	return s.connectUnlocked(ctx, config)
}

func (s *Store) connectUnlocked(ctx context.Context, config Config) error {
	var db database
	var err error
	switch {
	case config.Driver == Memory:
		s.records, s.content = &memory.Records{}, &memory.Blobs{}
		return nil
	case config.inCluster():
		return s.connectCluster(ctx, config)
	case config.Driver == Postgres:
		db, err = postgres.Open(ctx, config.PostgresURL)
	default:
		db, err = sqlite.Open(ctx, config.DatabasePath())
	}
	if err == nil {
		s.use(db)
	}
	return failure(ctx, "be opened", err)
}

func (s *Store) connectCluster(ctx context.Context, config Config) error {
	namespace, err := config.cluster()
	if err != nil {
		return err
	}
	db, err := kube.Open(ctx, namespace, kube.Resource(config.Driver))
	if err != nil {
		return failure(ctx, "be opened", err)
	}
	s.records, s.content, s.sweep, s.longestPage = db.Records(), db.Blobs(), db.Sweep, clusterPage
	if config.Driver == CRD {
		s.records = displayed{s.records, s}
	}
	return nil
}

// freeze opens a store for reading, as it is at this moment, without the lock and
// as yet without the key or an object store.
func freeze(ctx context.Context, config Config) (*Store, error) {
	s := &Store{}
	switch {
	case config.inCluster():
		namespace, err := config.cluster()
		if err != nil {
			return nil, err
		}
		s.records, s.content, err = kube.Snapshot(ctx, namespace, kube.Resource(config.Driver))
		return s, failure(ctx, "be read", err)
	case config.Driver == Postgres:
		db, err := postgres.Snapshot(ctx, config.PostgresURL)
		if err == nil {
			s.use(db)
		}
		return s, failure(ctx, "be read", err)
	}
	s, _, err := snapshot(ctx, config.DatabasePath())
	return s, err
}

func makeDataDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return problem.New(problem.Storage, "cannot create the data directory: %w", err)
	}
	return nil
}

// lock keeps other servers out of dir. The kernel releases the lock when the
// process dies, so it is never stale.
func (s *Store) lock(dir string) error {
	if dir == "" {
		return problem.New(problem.Invalid, "the store needs a data directory: set --data-dir")
	}
	if err := makeDataDir(dir); err != nil {
		return err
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

// snapshot opens a database for reading, without the lock and as yet without the key.
func snapshot(ctx context.Context, path string) (*Store, *sqlite.DB, error) {
	db, err := sqlite.Snapshot(ctx, path)
	if err != nil {
		return nil, nil, problem.New(problem.Storage, "cannot read the store: %w", err)
	}
	s := &Store{}
	s.use(db)
	return s, db, nil
}
