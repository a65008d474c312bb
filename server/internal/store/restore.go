package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/sqlite"
)

// RestoreOptions says what a restore checks, and what it may override.
type RestoreOptions struct {
	References References
	// Replace lets it move aside a store that is already in the data directory.
	Replace bool
	// AllowDamage lets it use a backup that has faults.
	AllowDamage bool
}

// Restored describes a restored store.
type Restored struct {
	Report
	// Replaced is the directory that the previous store was moved to, if there was one.
	Replaced string
	// ClockBehind is whether the clock reads earlier than an epoch already used,
	// so that it could not vouch for the new one.
	ClockBehind bool
}

// Restore makes a backup the store of a data directory that no server is using.
// The directory's store is left as it is unless the backup opens and is sound.
//
// The new epoch is the present time, since nothing else here knows of the epochs
// that earlier restores took, perhaps on other machines. It is also above the
// backup's, and above that of the store that it replaces.
func Restore(ctx context.Context, config Config, backup string, options RestoreOptions) (*Restored, error) {
	report, err := Verify(ctx, config, backup, options.References)
	if err != nil {
		return nil, err
	}
	if len(report.Faults) > 0 && !options.AllowDamage {
		return nil, problem.New(problem.Storage, "%s is damaged, and was not restored: %s; flotilla-server verify lists every fault, and --allow-damage restores the rest",
			backup, report.Faults[0])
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

	used := max(report.Epoch, epochAt(ctx, path))
	restored := &Restored{Report: *report, ClockBehind: epochNow() < used}
	publish := func(temp, path string) (err error) {
		if occupied {
			if restored.Replaced, err = moveAside(path); err != nil {
				return err
			}
		}
		return os.Rename(temp, path)
	}
	err = createFile(path, publish, func(temp string) (err error) {
		if err = sqlite.Copy(ctx, backup, temp); err == nil {
			restored.Epoch, err = raiseEpochAt(ctx, temp, used)
		}
		return err
	})
	if err != nil {
		return nil, problem.New(problem.Storage, "%s was not restored: %w", backup, err)
	}
	return restored, nil
}

// epochAt returns 0 for a database that is missing or unreadable, as one that is
// being replaced may well be.
func epochAt(ctx context.Context, path string) uint64 {
	s, _, err := snapshot(ctx, path)
	if err != nil {
		return 0
	}
	defer s.Close()
	header, _, _ := s.readHeader(ctx)
	return header.GetEpoch()
}

// raiseEpochAt leaves the database whole in its one file.
func raiseEpochAt(ctx context.Context, path string, above uint64) (uint64, error) {
	db, err := sqlite.Open(ctx, path)
	if err != nil {
		return 0, err
	}
	s := &Store{}
	s.use(db)
	err = errors.Join(s.RaiseEpoch(ctx, above), s.Close())
	// SQLite keeps its log, and says nothing, if the disk fills as it closes.
	for _, file := range sqlite.Files(path)[1:] {
		if os.Remove(file) == nil && err == nil {
			err = errors.New("the database could not be closed: check that its disk is neither full nor failing")
		}
	}
	return s.Epoch(), err
}

// moveAside moves a database into a new directory beside it, and returns that.
func moveAside(path string) (string, error) {
	dir, err := os.MkdirTemp(filepath.Dir(path), "replaced-"+time.Now().UTC().Format("20060102T150405Z")+"-")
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
