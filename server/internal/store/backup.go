package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/objects"
	"github.com/flotilla-sh/flotilla/server/internal/store/sqlite"
)

// Saved describes a backup.
type Saved struct {
	ID string
	// KeyError says why the configured root key does not open the backup.
	KeyError error
}

// Backup writes the store, as it is at one moment and still encrypted, to a new
// file: a SQLite store with inline blobs, whatever the drivers. A server may be
// running. The root key is not needed, but is tried.
func Backup(ctx context.Context, config Config, path string) (*Saved, error) {
	if err := config.checkExists(); err != nil {
		return nil, err
	}
	if exists(path) {
		return nil, problem.New(problem.Exists, "%s exists, and a backup replaces nothing: name a new file", path)
	}
	saved := &Saved{}
	// A rename, as backups often go to file systems without hard links.
	err := createFile(path, os.Rename, func(temp string) (err error) {
		if config.Shared() || config.Objects.External() {
			err = export(ctx, temp, func(file *Store) error { return file.gather(ctx, config) })
		} else {
			err = sqlite.Copy(ctx, config.DatabasePath(), temp)
		}
		if err != nil {
			return err
		}
		s, _, err := snapshot(ctx, temp)
		if err != nil {
			return err
		}
		defer s.Close()
		header, _, err := s.readHeader(ctx)
		if err != nil {
			return err
		}
		if header.GetIncomplete() {
			return usable(header)
		}
		saved.ID, saved.KeyError = header.GetId(), s.unlock(ctx, config)
		return needsNoObjects(header)
	})
	if err != nil {
		return nil, problem.New(problem.Storage, "no backup was made: %w", err)
	}
	return saved, nil
}

// gather fills an empty store with another as it is at one moment, blobs and all.
func (s *Store) gather(ctx context.Context, config Config) error {
	copied := map[string]bool{}
	at := func(work func(*Store) error) error {
		source, err := freeze(ctx, config)
		if err != nil {
			return err
		}
		defer source.Close()
		if err := source.findContent(ctx, config); err != nil {
			return err
		}
		if err := copyContent(ctx, source.content, s.content, copied); err != nil {
			return err
		}
		return work(source)
	}
	// An object store doesn't stand still with the records. But an object lives for
	// hours, so one that they name is there either before that moment or after it.
	if config.Objects.External() {
		if err := at(func(*Store) error { return nil }); err != nil {
			return err
		}
	}
	return at(func(source *Store) error {
		header, _, err := source.readHeader(ctx)
		if err != nil {
			return err
		}
		header.BlobStore, header.BlobClaim = objects.Inline, ""
		return errors.Join(s.writeHeader(ctx, header, ""), copyRecords(ctx, source, s))
	})
}

// export has fill write a new store, and packs that into the empty file at path.
// Unlike the store itself, the result can be read on a read-only disk.
func export(ctx context.Context, path string, fill func(*Store) error) error {
	dir, err := os.MkdirTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	scratch := filepath.Join(dir, "flotilla.db")
	if err := edit(ctx, scratch, fill); err != nil {
		return err
	}
	return sqlite.Copy(ctx, scratch, path)
}

// edit changes a database that nothing else uses, and leaves it whole in its one file.
func edit(ctx context.Context, path string, change func(*Store) error) error {
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	s := &Store{}
	s.use(db)
	err = errors.Join(change(s), s.Close())
	// SQLite keeps its log, and says nothing, if the disk fills as it closes.
	for _, file := range sqlite.Files(path)[1:] {
		if os.Remove(file) == nil && err == nil {
			err = errors.New("the database could not be closed: check that its disk is neither full nor failing")
		}
	}
	return err
}
