package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// restoreShared copies a verified backup into a database or a cluster.
func restoreShared(ctx context.Context, config Config, backup string, report *Report, options RestoreOptions) (*Restored, error) {
	source, _, err := snapshot(ctx, backup)
	if err != nil {
		return nil, err
	}
	t := &transfer{source: source, target: &Store{}, config: config}
	defer source.Close()
	defer t.target.Close()
	if t.header, err = source.readyToRead(ctx, config, false); err != nil {
		return nil, err
	}
	t.target.sealer = source.sealer
	if err := t.target.connect(ctx, config); err != nil {
		return nil, err
	}
	if err := t.target.checkUnattended(ctx, config.Place()); err != nil {
		return nil, err
	}
	earlier, occupied, err := t.occupant(ctx)
	if err != nil {
		return nil, err
	}
	if occupied && !options.Replace {
		return nil, problem.New(problem.Exists, "%s already holds a store: give --replace to save it in --data-dir and replace it, or restore into an empty place", config.Place())
	}
	used := max(report.Epoch, earlier.GetEpoch())
	restored := &Restored{Report: *report, ClockBehind: epochNow() < used}
	if occupied {
		if restored.Replaced, err = t.target.saveAside(ctx, config); err != nil {
			return nil, problem.New(problem.Storage, "nothing was restored, as the present store could not be saved in %s: %w", config.DataDir, err)
		}
	}
	restored.saveObjects(ctx, config, earlier)
	if !t.keepsClaim() {
		rehome(t.header, config, earlier)
	}
	restored.Epoch = max(epochNow(), used+1)
	t.header.Epoch = restored.Epoch
	if err = t.fill(ctx); err == nil {
		_, err = t.check(ctx, options.References, report.Faults)
	}
	if err == nil {
		err = t.compare(ctx)
	}
	if err == nil {
		err = t.finish(ctx)
	}
	if err != nil && occupied {
		err = problem.New(problem.Storage, "%w; the previous store is saved in %s", err, restored.Replaced)
	}
	return restored, err
}

// saveAside copies records and inline blobs as they are, however damaged, into a
// new directory of the data directory, and returns that.
func (s *Store) saveAside(ctx context.Context, config Config) (string, error) {
	if err := makeDataDir(config.DataDir); err != nil {
		return "", err
	}
	dir, err := asideDir(config.DataDir)
	if err != nil {
		return "", err
	}
	return dir, createFile(filepath.Join(dir, "flotilla.db"), os.Rename, func(temp string) error {
		return edit(ctx, temp, func(file *Store) error {
			header, err := s.records.Get(ctx, headerKind, headerKey)
			if err == nil {
				err = file.receiveRecord(ctx, headerKind, header)
			}
			if err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
			return errors.Join(copyRecords(ctx, s, file), copyContent(ctx, s.content, file.content, map[string]bool{}))
		})
	})
}
