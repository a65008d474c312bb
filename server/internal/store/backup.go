package store

import (
	"context"
	"os"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/sqlite"
)

// Saved describes a backup.
type Saved struct {
	ID string
	// KeyError says why the configured root key does not open the backup.
	KeyError error
}

// Backup writes the store, as it is at one moment and still encrypted, to a new
// file. A server may be running. The root key is not needed, but is tried.
func Backup(ctx context.Context, config Config, path string) (*Saved, error) {
	if err := config.checkDurable(); err != nil {
		return nil, err
	}
	if !exists(config.DatabasePath()) {
		return nil, problem.New(problem.NotFound, "there is no store in %s: give the server's --data-dir", config.DataDir)
	}
	if exists(path) {
		return nil, problem.New(problem.Exists, "%s exists, and a backup replaces nothing: name a new file", path)
	}
	saved := &Saved{}
	// A rename, as backups often go to file systems without hard links.
	err := createFile(path, os.Rename, func(temp string) error {
		if err := sqlite.Copy(ctx, config.DatabasePath(), temp); err != nil {
			return err
		}
		s, _, err := snapshot(ctx, temp)
		if err != nil {
			return err
		}
		defer s.Close()
		header, _, err := s.readHeader(ctx)
		saved.ID, saved.KeyError = header.GetId(), s.unlock(ctx, config)
		return err
	})
	if err != nil {
		return nil, problem.New(problem.Storage, "no backup was made: %w", err)
	}
	return saved, nil
}
