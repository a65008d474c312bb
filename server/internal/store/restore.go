package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/sqlite"
)

// RestoreOptions says what a restore checks, and what it may override.
type RestoreOptions struct {
	References References
	// Replace lets it move aside a store that is already there.
	Replace bool
	// AllowDamage lets it use a backup that has faults.
	AllowDamage bool
}

// Restored describes a restored store.
type Restored struct {
	Report
	// Replaced is the directory that the previous store was moved to, if there was one.
	Replaced string
	// Unsaved says why that store's blobs were not copied from their object store.
	Unsaved error
	// ClockBehind is whether the clock reads earlier than an epoch already used,
	// so that it could not vouch for the new one.
	ClockBehind bool
}

// Restore makes a backup the configured store, which no server may be using.
// A store that is there is left as it is unless the backup opens and is sound.
//
// The new epoch is the present time, since nothing else here knows of the epochs
// that earlier restores took, perhaps on other machines. It is also above the
// backup's, and above that of the store that it replaces.
func Restore(ctx context.Context, config Config, backup string, options RestoreOptions) (*Restored, error) {
	if backup == "" {
		return nil, problem.New(problem.Invalid, "the name of the backup is empty")
	}
	report, err := Verify(ctx, config, backup, options.References)
	if err != nil {
		return nil, err
	}
	if len(report.Faults) > 0 && !options.AllowDamage {
		return nil, problem.New(problem.Storage, "%s is damaged, and was not restored: %s; flotilla-server verify lists every fault, and --allow-damage restores the rest",
			backup, report.Faults[0])
	}
	if config.Shared() {
		return restoreShared(ctx, config, backup, report, options)
	}
	holder := &Store{}
	if err := holder.lock(config.DataDir); err != nil {
		return nil, err
	}
	defer holder.Close()
	path := config.DatabasePath()
	// A log without its database counts: SQLite would replay it into the restored one.
	occupied := slices.ContainsFunc(sqlite.Files(path), exists)
	if occupied && !options.Replace {
		return nil, problem.New(problem.Exists, "%s already holds a store: give --replace to move it aside, or restore into another --data-dir", config.DataDir)
	}

	earlier := headerAt(ctx, path)
	used := max(report.Epoch, earlier.GetEpoch())
	restored := &Restored{Report: *report, ClockBehind: epochNow() < used}
	restored.Epoch = max(epochNow(), used+1)
	publish := func(temp, path string) (err error) {
		if occupied {
			if restored.Replaced, err = moveAside(path); err != nil {
				return err
			}
		}
		return os.Rename(temp, path)
	}
	err = createFile(path, publish, func(temp string) error {
		if err := sqlite.Copy(ctx, backup, temp); err != nil {
			return err
		}
		return edit(ctx, temp, func(s *Store) error { return s.revive(ctx, config, earlier, restored.Epoch) })
	})
	if err != nil {
		return nil, problem.New(problem.Storage, "%s was not restored: %w", backup, err)
	}
	restored.saveObjects(ctx, config, earlier)
	return restored, nil
}

// saveObjects backs up a replaced store whose prefix the restored one has taken
// over, and from which it will collect all that was written since its backup. A
// failure stops no restore, as damage is the usual reason for one.
func (r *Restored) saveObjects(ctx context.Context, config Config, replaced *storev1.StoreHeader) {
	if r.Replaced != "" && config.Objects.External() && replaced.GetId() == r.ID && replaced.GetBlobStore() == config.Objects.String() {
		_, r.Unsaved = Backup(ctx, Config{DataDir: r.Replaced, Objects: config.Objects}, filepath.Join(r.Replaced, "with-blobs.backup"))
	}
}

// headerAt returns nil for a database that is missing or unreadable, as one that is
// being replaced may well be.
func headerAt(ctx context.Context, path string) *storev1.StoreHeader {
	s, _, err := snapshot(ctx, path)
	if err != nil {
		return nil
	}
	defer s.Close()
	header, _, _ := s.readHeader(ctx)
	return header
}

// revive turns a copy of a backup into the configured store.
func (s *Store) revive(ctx context.Context, config Config, earlier *storev1.StoreHeader, epoch uint64) error {
	header, version, err := s.readHeader(ctx)
	if err != nil {
		return err
	}
	if inline := s.content; config.Objects.External() && header.GetBlobClaim() == "" {
		rehome(header, config, earlier)
		header.Format = format
		if err := s.takeContent(ctx, inline, config, header); err != nil {
			return err
		}
		if err := deleteContent(ctx, inline); err != nil {
			return err
		}
	}
	header.Epoch, header.MovedTo = epoch, ""
	return s.writeHeader(ctx, header, version)
}

func asideDir(dataDir string) (string, error) {
	return os.MkdirTemp(dataDir, "replaced-"+time.Now().UTC().Format("20060102T150405Z")+"-")
}

// moveAside moves a database into a new directory beside it, and returns that.
func moveAside(path string) (string, error) {
	dir, err := asideDir(filepath.Dir(path))
	if err != nil {
		return "", err
	}
	for _, file := range sqlite.Files(path) {
		if err := os.Rename(file, filepath.Join(dir, filepath.Base(file))); err != nil && !errors.Is(err, os.ErrNotExist) {
			return "", err
		}
	}
	return dir, syncDir(dir)
}
