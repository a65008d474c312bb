package store

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flotilla-sh/flotilla/internal/digest"
)

// withFileLimit has the kernel refuse this process's writes past a size, which
// needs no privilege. Nothing may be logged meanwhile: the log may be a file.
func withFileLimit(t *testing.T, size uint64, work func()) {
	t.Helper()
	var before syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: before.Max}))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }()
	work()
}

// fill writes blobs, and records that name them, side by side until each writer
// is refused. It returns the seeds that were acknowledged, and the refusals.
func fill(t *testing.T, s *Store, from int) (acknowledged []int, refusals []error) {
	var mu sync.Mutex
	var writers sync.WaitGroup
	for writer := range 8 {
		writers.Go(func() {
			var err error
			for seed := from + writer; err == nil; seed += 8 {
				err = putNoise(t, s, seed)
				mu.Lock()
				if err == nil {
					acknowledged = append(acknowledged, seed)
				} else {
					refusals = append(refusals, err)
				}
				mu.Unlock()
			}
		})
	}
	writers.Wait()
	return acknowledged, refusals
}

func noiseOf(seed int) []byte { return noise(seed, 64<<(seed%12)) }

func putNoise(t *testing.T, s *Store, seed int) error {
	sum, err := s.Blobs().Put(t.Context(), noiseOf(seed))
	if err == nil {
		_, err = notes(s).Create(t.Context(), strconv.Itoa(seed), wrapperspb.String(sum))
	}
	return err
}

func wantNoise(t *testing.T, s *Store, seeds ...int) {
	t.Helper()
	for _, seed := range seeds {
		if note, err := notes(s).Get(t.Context(), strconv.Itoa(seed)); err != nil || note.Value.GetValue() != digest.Of(noiseOf(seed)) {
			t.Fatalf("record %d: %v, %v", seed, note.Value, err)
		}
		wantBlob(t, s, noiseOf(seed))
	}
}

func TestFullDiskLosesNothingAndRecovers(t *testing.T) {
	s, config := onDisk(t)
	var all []int
	// The first limit stops the log from growing, the second the database too.
	for round, limit := range []uint64{1 << 20, 6 << 20} {
		var acknowledged []int
		var refusals []error
		var reading error
		withFileLimit(t, limit, func() {
			acknowledged, refusals = fill(t, s, (round+1)<<16)
			_, _, reading = s.readHeader(t.Context())
		})
		check(t, reading)
		for _, err := range refusals {
			wantStorage(t, err, "neither full nor failing")
		}
		if len(acknowledged) == 0 {
			t.Fatal("nothing fitted")
		}
		all = append(all, acknowledged...)

		// The files as they are now are what a killed server would leave.
		crashed := Config{DataDir: filepath.Join(t.TempDir(), "crashed")}
		check(t, os.CopyFS(crashed.DataDir, os.DirFS(config.DataDir)))
		wantNoise(t, open(t, crashed), all...)
		wantSound(t, crashed, crashed.DatabasePath())

		check(t, putNoise(t, s, 11+12*round))
		all = append(all, 11+12*round)
		wantNoise(t, s, all...)
	}
}

func TestFullDiskLeavesNoPartOfABackupOrRestore(t *testing.T) {
	s, config, backup := backedUp(t)
	check(t, putNoise(t, s, 100))
	check(t, s.Close())
	dir := t.TempDir()
	var backingUp, restoring error
	withFileLimit(t, 192<<10, func() {
		_, backingUp = Backup(t.Context(), config, filepath.Join(dir, "backup"))
		_, restoring = Restore(t.Context(), config, backup, RestoreOptions{References: namedByNotes, Replace: true})
	})
	wantStorage(t, backingUp, "no backup was made: "+dir)
	wantStorage(t, restoring, "was not restored")
	if left := append(must(filepath.Glob(dir+"/*")), must(filepath.Glob(config.DataDir+"/.*"))...); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
	wantNoise(t, open(t, config), 100)
}
