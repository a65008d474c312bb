package sqlite

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver/drivertest"
)

func open(t testing.TB) *DB {
	t.Helper()
	db, err := Open(t.Context(), filepath.Join(t.TempDir(), "a b?c#%41.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

// onWriter runs a statement on the writer's connection, which must be idle.
func onWriter(t *testing.T, db *DB, statement string) {
	t.Helper()
	if _, err := db.writer.conn.ExecContext(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	drivertest.Records(t, func(t *testing.T) driver.Records { return open(t).Records() })
	drivertest.Blobs(t, func(t *testing.T) driver.Blobs { return open(t).Blobs() })
}

func TestEveryCommitIsSynced(t *testing.T) {
	db := open(t)
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2"} {
		var got string
		if err := db.writer.conn.QueryRowContext(t.Context(), "PRAGMA "+pragma).Scan(&got); err != nil || got != want {
			t.Errorf("%s is %q, %v, want %q", pragma, got, err, want)
		}
	}
}

func TestFilesArePrivate(t *testing.T) {
	db := open(t)
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if info, err := os.Stat(db.path + suffix); err != nil || info.Mode() != 0o600 {
			t.Errorf("file %q: %v, %v", suffix, info, err)
		}
	}
}

// A limit on pages makes SQLite fail as it does on a full disk.
func TestFullDiskFailsOnlyWhatDoesNotFit(t *testing.T) {
	db, ctx := open(t), t.Context()
	onWriter(t, db, "PRAGMA max_page_count = 64")
	large := make([]byte, 1<<20)
	batch := []*write{
		{query: putBlob, args: []any{"before", []byte("1")}, done: make(chan error, 1)},
		{query: putBlob, args: []any{"large", large}, done: make(chan error, 1)},
		{query: putBlob, args: []any{"after", []byte("2")}, done: make(chan error, 1)},
	}
	db.writer.flush(ctx, batch)
	for i, request := range batch {
		if err := <-request.done; (err != nil) != (i == 1) {
			t.Errorf("write %d of the batch: %v", i, err)
		}
	}
	if err := db.Blobs().Put(ctx, "large", large); err == nil || !strings.Contains(err.Error(), "is full") {
		t.Errorf("got %v, want a full disk", err)
	}
	if keys, err := db.Blobs().Keys(ctx, "", 10); err != nil || strings.Join(keys, " ") != "after before" {
		t.Errorf("the full database has %q, %v", keys, err)
	}
	onWriter(t, db, "PRAGMA max_page_count = 10000")
	if err := db.Blobs().Put(ctx, "large", large); err != nil {
		t.Errorf("with space again: %v", err)
	}
}

func TestNewerSchemaIsRefusedUntouched(t *testing.T) {
	db := open(t)
	onWriter(t, db, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)")
	db.Close()
	before, _ := os.ReadFile(db.path)
	if _, err := Open(t.Context(), db.path); err == nil || !strings.Contains(err.Error(), "version 999") {
		t.Errorf("got %v, want a refusal of version 999", err)
	}
	if after, _ := os.ReadFile(db.path); len(before) == 0 || !bytes.Equal(before, after) {
		t.Error("the file changed")
	}
}

func TestCloseAnswersEveryWriter(t *testing.T) {
	db := open(t)
	var acknowledged atomic.Int64
	var started, finished sync.WaitGroup
	for writer := range 8 {
		started.Add(1)
		finished.Go(func() {
			for i := 0; ; i++ {
				err := db.Blobs().Put(t.Context(), strconv.Itoa(i*8+writer), nil)
				if i == 0 {
					started.Done()
				}
				if err != nil {
					if !errors.Is(err, errClosed) {
						t.Error(err)
					}
					return
				}
				acknowledged.Add(1)
			}
		})
	}
	started.Wait()
	if err := db.Close(); err != nil {
		t.Error(err)
	}
	finished.Wait()
	db, err := Open(t.Context(), db.path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if keys, err := db.Blobs().Keys(t.Context(), "", 1<<30); err != nil || int64(len(keys)) != acknowledged.Load() {
		t.Errorf("%d writes were acknowledged and %d stored: %v", acknowledged.Load(), len(keys), err)
	}
}

func BenchmarkRecords(b *testing.B) {
	db, err := Open(b.Context(), filepath.Join(b.TempDir(), "bench.db"))
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	drivertest.Benchmark(b, db.Records(), 50000)
}
