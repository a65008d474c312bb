package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

var postgresServer struct {
	sync.Once
	*testbed.Postgres
	err error
}

func TestMain(m *testing.M) {
	m.Run()
	if postgresServer.Postgres != nil {
		postgresServer.Stop()
	}
}

// inPostgres returns the config of an empty database, with a key file of its own.
func inPostgres(t *testing.T) Config {
	t.Helper()
	postgresServer.Do(func() { postgresServer.Postgres, postgresServer.err = testbed.StartPostgres(context.Background()) })
	check(t, postgresServer.err)
	return Config{Driver: Postgres, PostgresURL: must(postgresServer.NewDatabase(t.Context())), DataDir: t.TempDir()}
}

// filled returns a closed store with the seeds 0 to 11.
func filled(t *testing.T, config Config) *Store {
	t.Helper()
	s := open(t, config)
	for seed := range 12 {
		check(t, putNoise(t, s, seed))
	}
	check(t, s.Close())
	return s
}

// wantWhole opens and verifies what filled made, and returns it closed.
func wantWhole(t *testing.T, config Config) *Store {
	t.Helper()
	s := open(t, config)
	wantNoise(t, s, 0, 5, 11)
	check(t, s.Close())
	if report := wantSound(t, config, ""); report.Records != 12 || report.Blobs != 12 {
		t.Fatalf("got %+v, want 12 records and blobs", report)
	}
	return s
}

func TestReplicasStartAtOnce(t *testing.T) {
	config := inPostgres(t)
	stores := make([]*Store, 4)
	var group errgroup.Group
	for i := range stores {
		group.Go(func() (err error) {
			if stores[i], err = Open(t.Context(), config); err == nil {
				t.Cleanup(func() { stores[i].Close() })
				err = putNoise(t, stores[i], i)
			}
			return err
		})
	}
	check(t, group.Wait())
	for _, s := range stores {
		if wantNoise(t, s, 0, 1, 2, 3); s.ID() != stores[0].ID() || s.Epoch() != stores[0].Epoch() {
			t.Errorf("one replica has store %s at %d, and another %s at %d", s.ID(), s.Epoch(), stores[0].ID(), stores[0].Epoch())
		}
	}
	config.DataDir = t.TempDir()
	_, err := Open(t.Context(), config)
	wantStorage(t, err, "root.key is missing")
}

func TestContradictorySettingsAreRefused(t *testing.T) {
	for want, config := range map[string]Config{
		"unknown storage driver":      {Driver: "mysql"},
		"set --postgres-url":          {Driver: Postgres},
		"give --storage postgres too": {PostgresURL: "postgres://127.0.0.1:1/db"},
		"not both":                    {KeyFile: "file", KeySecret: "secret"},
	} {
		if _, err := Open(t.Context(), config); !problem.Is(err, problem.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestServerFollowsItsHeader(t *testing.T) {
	t.Parallel()
	config, ctx := inPostgres(t), t.Context()
	s := open(t, config)
	epoch := must(RaiseEpoch(ctx, config, false))
	check(t, s.changeHeader(ctx, func(header *storev1.StoreHeader) error {
		header.MovedTo = "elsewhere"
		return nil
	}))
	if wantStorage(t, s.Wait(ctx), "was migrated to elsewhere"); s.Epoch() != epoch {
		t.Errorf("the server is at epoch %d, want %d", s.Epoch(), epoch)
	}
}

func TestFormat1IsRaisedByItsFirstServer(t *testing.T) {
	config, ctx := Config{DataDir: t.TempDir()}, t.Context()
	check(t, os.CopyFS(config.DataDir, os.DirFS(filepath.Join(must(testbed.Root()), "e2e/storage/testdata/format1"))))
	wantSound(t, config, "")
	_, other := onDisk(t)
	_, err := Open(ctx, Config{DataDir: config.DataDir, KeyFile: other.KeyPath()})
	wantStorage(t, err, "is not the root key")
	before := headerAt(ctx, config.DatabasePath())
	s := open(t, config)
	if after := headerAt(ctx, config.DatabasePath()); before.GetFormat() != 1 || after.GetFormat() != 2 || s.Epoch() != before.GetEpoch() {
		t.Errorf("the header went from %v to %v", before, after)
	}
}

func TestReplacedStoreOutlivesTheCollectionOfItsPrefix(t *testing.T) {
	t.Parallel()
	prefix, ctx := swiftPrefixes(t), t.Context()
	for name, config := range map[string]Config{"local": {DataDir: t.TempDir()}, "shared": inPostgres(t)} {
		config.Objects = prefix(name)
		filled(t, config)
		backup := filepath.Join(t.TempDir(), "backup")
		must(Backup(ctx, config, backup))
		s := open(t, config)
		check(t, errors.Join(putNoise(t, s, 100), s.Close()))

		options := RestoreOptions{References: namedByNotes, Replace: true}
		restored := must(Restore(ctx, config, backup, options))
		check(t, restored.Unsaved)
		s = open(t, config)
		s.blobs.now = func() time.Time { return time.Now().Add(2 * abandonedAfter) }
		must(s.blobs.Collect(ctx, func(string) bool { return true }, grace))
		check(t, s.Close())

		must(Restore(ctx, config, filepath.Join(restored.Replaced, "with-blobs.backup"), options))
		wantNoise(t, open(t, config), 0, 100)
	}
}

func TestBackupAndRestoreAcrossDrivers(t *testing.T) {
	t.Parallel()
	prefix, ctx := swiftPrefixes(t), t.Context()
	from := inPostgres(t)
	from.Objects = prefix("first")
	original := filled(t, from)
	running, dir := open(t, from), t.TempDir()
	backup := filepath.Join(dir, "backup")
	check(t, must(Backup(ctx, from, backup)).KeyError)
	if wantSound(t, Config{KeyFile: from.KeyPath()}, backup); len(must(os.ReadDir(dir))) != 1 {
		t.Error("the backup is not one file")
	}
	check(t, putNoise(t, running, 100))

	options := RestoreOptions{References: namedByNotes, Replace: true}
	_, err := Restore(ctx, from, backup, options)
	wantStorage(t, err, "stop every server first")
	check(t, running.Close())
	if _, err := Restore(ctx, from, backup, RestoreOptions{References: namedByNotes}); !problem.Is(err, problem.Exists) {
		t.Errorf("without leave to replace: %v", err)
	}
	replaced := must(Restore(ctx, from, backup, options)).Replaced
	wantNoise(t, open(t, Config{DataDir: replaced, KeyFile: from.KeyPath(), Objects: from.Objects}), 100)

	inline, external := inPostgres(t), elsewhere(t, from)
	inline.KeyFile, external.Objects = from.KeyPath(), prefix("second")
	for _, to := range []Config{inline, external} {
		must(Restore(ctx, to, backup, options))
	}
	for _, config := range []Config{from, inline, external} {
		if s := wantWhole(t, config); s.ID() != original.ID() || s.Epoch() <= original.Epoch() {
			t.Errorf("%s has store %s at epoch %d", config.Place(), s.ID(), s.Epoch())
		}
	}
}
