package store

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func namedByNotes(ctx context.Context, s *Store) (map[string]string, error) {
	entries, err := notes(s).List(ctx, Query{})
	users := map[string]string{}
	for _, entry := range entries {
		users[entry.Value.GetValue()] = entry.Key
	}
	return users, err
}

func wantSound(t *testing.T, config Config, database string) *Report {
	t.Helper()
	report, err := Verify(t.Context(), config, database, namedByNotes)
	if err != nil || len(report.Faults) > 0 {
		t.Fatalf("verifying %s: %+v, %v", database, report, err)
	}
	return report
}

// backedUp returns an open store with the seeds 0 to 11, and its backup.
func backedUp(t *testing.T) (*Store, Config, string) {
	t.Helper()
	s, config := onDisk(t)
	for seed := range 12 {
		check(t, putNoise(t, s, seed))
	}
	backup := filepath.Join(t.TempDir(), "it's a ?backup")
	saved := must(Backup(t.Context(), config, backup))
	if saved.ID != s.ID() || saved.KeyError != nil {
		t.Fatalf("got %+v", saved)
	}
	return s, config, backup
}

func elsewhere(t *testing.T, config Config) Config {
	return Config{DataDir: filepath.Join(t.TempDir(), "new"), KeyFile: config.KeyPath()}
}

func TestBackupAndVerifySeeOneMoment(t *testing.T) {
	s, config, _ := backedUp(t)
	var acknowledged atomic.Int64
	var stop atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop.Store(true)
	writer.Go(func() {
		// Each blob goes once no record names it, so a mix of two moments has a fault.
		for seed := 12; !stop.Load(); seed++ {
			if err := putNoise(t, s, seed); err != nil {
				t.Error(err)
				return
			}
			acknowledged.Store(int64(seed))
			_ = notes(s).Delete(t.Context(), must(notes(s).Get(t.Context(), strconv.Itoa(seed-12))))
			users := must(namedByNotes(t.Context(), s))
			must(s.Blobs().Collect(t.Context(), func(sum string) bool { return users[sum] != "" }, 0))
		}
	})
	for range 10 {
		wantSound(t, config, config.DatabasePath())
		before, dir := int(acknowledged.Load()), t.TempDir()
		must(Backup(t.Context(), config, dir+"/backup"))
		newest := 0
		report := must(Verify(t.Context(), config, dir+"/backup", func(ctx context.Context, s *Store) (map[string]string, error) {
			for _, note := range must(notes(s).List(ctx, Query{})) {
				newest = max(newest, must(strconv.Atoi(note.Key)))
			}
			return namedByNotes(ctx, s)
		}))
		if len(report.Faults) > 0 || report.Records < 12 || report.Records > 13 || newest < before {
			t.Fatalf("got %+v, ending at %d, after %d was acknowledged", report, newest, before)
		}
		if files := must(os.ReadDir(dir)); len(files) != 1 || must(files[0].Info()).Mode() != 0o600 {
			t.Fatalf("want one private file, got %v", files)
		}
	}
}

func TestBackupRefusals(t *testing.T) {
	s, config, backup := backedUp(t)
	check(t, s.Close())
	if _, err := Backup(t.Context(), config, backup); !problem.Is(err, problem.Exists) {
		t.Errorf("over an earlier backup: %v", err)
	}
	empty := elsewhere(t, config)
	if _, err := Backup(t.Context(), empty, backup+"2"); !problem.Is(err, problem.NotFound) || exists(empty.DataDir) {
		t.Errorf("of a directory that does not exist: %v", err)
	}
	if _, err := Backup(t.Context(), Config{Driver: Memory, DataDir: config.DataDir}, backup+"2"); !problem.Is(err, problem.Invalid) {
		t.Errorf("of the memory driver: %v", err)
	}
	wantStorage(t, must(Backup(t.Context(), Config{DataDir: config.DataDir, KeyFile: "absent"}, backup+"2")).KeyError, "absent is missing")
	wantSound(t, config, backup+"2")
}

func TestEveryRestoreTakesAHigherEpoch(t *testing.T) {
	s, config, backup := backedUp(t)
	original, epoch := must(os.ReadFile(backup)), s.Epoch()
	options := RestoreOptions{References: namedByNotes, Replace: true}
	restore := func(config Config, clockBehind bool) *Store {
		t.Helper()
		restored := must(Restore(t.Context(), config, backup, options))
		again := open(t, config)
		if again.Epoch() <= epoch || again.Epoch() != restored.Epoch || again.ID() != s.ID() || restored.ClockBehind != clockBehind {
			t.Fatalf("after epoch %d: got %+v, which opens at %d", epoch, restored, again.Epoch())
		}
		epoch = again.Epoch()
		wantNoise(t, again, 0, 11)
		return again
	}
	restore(elsewhere(t, config), false)
	target := elsewhere(t, config)
	second := restore(target, false)
	check(t, second.RaiseEpoch(t.Context(), 2*epoch))
	epoch = second.Epoch()
	check(t, second.Close())
	restore(target, true)
	if !bytes.Equal(original, must(os.ReadFile(backup))) {
		t.Error("the backup was changed")
	}
}

func TestRestoreDestroysNothing(t *testing.T) {
	s, config, backup := backedUp(t)
	check(t, putNoise(t, s, 100))
	options := RestoreOptions{References: namedByNotes, Replace: true}
	_, err := Restore(t.Context(), config, backup, options)
	wantStorage(t, err, "another flotilla-server")

	// As after a kill, the newest writes are only in the log.
	crashed := elsewhere(t, config)
	check(t, os.CopyFS(crashed.DataDir, os.DirFS(config.DataDir)))
	if _, err := Restore(t.Context(), crashed, backup, RestoreOptions{References: namedByNotes}); !problem.Is(err, problem.Exists) {
		t.Errorf("without leave to replace: %v", err)
	}
	replaced := must(Restore(t.Context(), crashed, backup, options)).Replaced
	wantNoise(t, open(t, Config{DataDir: replaced, KeyFile: config.KeyPath()}), 100)
	if got := wantSound(t, crashed, crashed.DatabasePath()).Records; got != 12 {
		t.Errorf("the restored store has %d records, want 12", got)
	}

	logOnly := elsewhere(t, config)
	check(t, os.CopyFS(logOnly.DataDir, os.DirFS(config.DataDir)))
	check(t, os.Remove(logOnly.DatabasePath()))
	must(Restore(t.Context(), logOnly, backup, options))
	if got := wantSound(t, logOnly, logOnly.DatabasePath()).Records; got != 12 {
		t.Errorf("restored beside an old log, the store has %d records, want 12", got)
	}
}

func TestRestoreRefusesWhatItCannotOpen(t *testing.T) {
	_, config, backup := backedUp(t)
	_, other := onDisk(t)
	whole := must(os.ReadFile(backup))
	refuses := func(target Config, backup, want string) {
		t.Helper()
		_, err := Restore(t.Context(), target, backup, RestoreOptions{References: namedByNotes})
		if wantStorage(t, err, want); exists(target.DataDir) {
			t.Errorf("%s: the data directory was created", want)
		}
	}
	refuses(elsewhere(t, other), backup, "is not the root key")
	refuses(Config{DataDir: t.TempDir() + "/new"}, backup, "root.key is missing")
	refuses(elsewhere(t, config), backup+"-absent", "no such file")
	for _, content := range [][]byte{nil, []byte("some text"), noise(1, 1<<16), whole[:len(whole)/2]} {
		check(t, os.WriteFile(backup, content, 0o600))
		refuses(elsewhere(t, config), backup, "not a Flotilla store")
	}
}

func TestVerifyNamesEveryFault(t *testing.T) {
	s, config, _ := backedUp(t)
	ctx := t.Context()
	recordOf := func(seed int) blobEntry { return must(s.blobs.table.Get(ctx, s.sealer.name(digest.Of(noiseOf(seed))))) }
	check(t, s.blobs.table.Delete(ctx, recordOf(1)))
	check(t, s.content.Delete(ctx, recordOf(10).Value.GetKey()))
	swapped := recordOf(2)
	swapped.Value.Content = recordOf(3).Value.GetContent()
	must(s.blobs.table.Swap(ctx, swapped))
	stray := must(s.records.Get(ctx, "note", "4"))
	must(s.records.Create(ctx, "other", stray))

	faults := must(Verify(ctx, config, config.DatabasePath(), namedByNotes)).Faults
	for _, want := range []string{
		digest.Of(noiseOf(1)) + `" is missing, and "1" needs it`,
		digest.Of(noiseOf(10)) + `" is unreadable: its content is missing`,
		digest.Of(noiseOf(2)) + `" is unreadable: its content has another digest`,
		`other "4" is unreadable`,
	} {
		if len(faults) != 4 || !strings.Contains(strings.Join(faults, "\n"), want) {
			t.Errorf("want four faults, among them %q; got %q", want, faults)
		}
	}

	backup, target := t.TempDir()+"/backup", elsewhere(t, config)
	must(Backup(ctx, config, backup))
	_, err := Restore(ctx, target, backup, RestoreOptions{References: namedByNotes})
	wantStorage(t, err, "--allow-damage")
	must(Restore(ctx, target, backup, RestoreOptions{References: namedByNotes, AllowDamage: true}))
	wantNoise(t, open(t, target), 0, 11)
}

func TestVerifyNoticesAnyLostPage(t *testing.T) {
	const page = 4096
	_, config, backup := backedUp(t)
	whole := must(os.ReadFile(backup))
	for offset := 0; offset < len(whole); offset += page {
		spoilt := bytes.Clone(whole)
		clear(spoilt[offset : offset+page])
		check(t, os.WriteFile(backup, spoilt, 0o600))
		if report, err := Verify(t.Context(), config, backup, namedByNotes); err != nil {
			wantStorage(t, err, "")
		} else if len(report.Faults) == 0 {
			t.Errorf("no fault with the page at %d zeroed", offset)
		}
	}
}
