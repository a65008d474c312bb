package store

import (
	"bytes"
	"encoding/base64"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/sqlite"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must takes a call's two results, and panics on an error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantStorage(t *testing.T, err error, text string) {
	t.Helper()
	if !problem.Is(err, problem.Storage) || !strings.Contains(err.Error(), text) || errors.Is(err, ErrNotFound) {
		t.Fatalf("got %v (%v), want a storage problem with %q", err, problem.ReasonOf(err), text)
	}
}

func open(t testing.TB, config Config) *Store {
	t.Helper()
	s, err := Open(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func onDisk(t testing.TB) (*Store, Config) {
	t.Helper()
	config := Config{DataDir: filepath.Join(t.TempDir(), "data")}
	return open(t, config), config
}

func inMemory(t testing.TB) *Store { return open(t, Config{Driver: Memory}) }

func notes(s *Store) *Table[*wrapperspb.StringValue] {
	return NewTable[*wrapperspb.StringValue](s, "note", nil)
}

// noise returns bytes that don't compress.
func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

func TestReopen(t *testing.T) {
	s, config := onDisk(t)
	ctx := t.Context()
	must(notes(s).Create(ctx, "a", wrapperspb.String("kept")))
	check(t, s.RaiseEpoch(ctx, s.Epoch()+1e9))
	check(t, s.Close())

	again := open(t, config)
	if got := must(notes(again).Get(ctx, "a")).Value.GetValue(); got != "kept" || again.ID() != s.ID() || again.Epoch() != s.Epoch() {
		t.Errorf("got %q in store %s at epoch %d, want store %s at %d", got, again.ID(), again.Epoch(), s.ID(), s.Epoch())
	}
	for path, want := range map[string]os.FileMode{config.DataDir: 0o700, config.KeyPath(): 0o600} {
		if got := must(os.Stat(path)).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", path, got, want)
		}
	}
}

func TestEpochOnlyRises(t *testing.T) {
	s, ctx := inMemory(t), t.Context()
	first := s.Epoch()
	check(t, s.RaiseEpoch(ctx, first-1))
	if s.Epoch() != first {
		t.Errorf("an epoch that was high enough went from %d to %d", first, s.Epoch())
	}
	check(t, s.RaiseEpoch(ctx, 2*first))
	if err := s.RaiseEpoch(ctx, math.MaxUint64); err == nil || s.Epoch() != 2*first+1 {
		t.Errorf("got epoch %d and %v, want %d and an error", s.Epoch(), err, 2*first+1)
	}
}

func TestOneServerPerDirectory(t *testing.T) {
	s, config := onDisk(t)
	alias := filepath.Join(t.TempDir(), "alias")
	check(t, os.Symlink(config.DataDir, alias))
	for _, second := range []Config{config, {DataDir: alias}, {DataDir: alias, Driver: Memory}} {
		_, err := Open(t.Context(), second)
		wantStorage(t, err, "another flotilla-server")
	}
	must(notes(s).Create(t.Context(), "undisturbed", nil))
	check(t, s.Close())
	open(t, config)
}

func TestOnlyTheRootKeyOpensTheStore(t *testing.T) {
	s, config := onDisk(t)
	check(t, s.Close())
	_, other := onDisk(t)
	key, database := must(os.ReadFile(config.KeyPath())), must(os.ReadFile(config.DatabasePath()))

	check(t, os.Remove(config.KeyPath()))
	_, err := Open(t.Context(), config)
	wantStorage(t, err, "root.key is missing")
	if exists(config.KeyPath()) {
		t.Error("a new key was made for a store that has one")
	}
	for content, want := range map[string]string{
		string(must(os.ReadFile(other.KeyPath()))): "is not the root key of store " + s.ID(),
		"":               "32 bytes in base64",
		string(key[:20]): "32 bytes in base64",
	} {
		check(t, os.WriteFile(config.KeyPath(), []byte(content), 0o600))
		_, err := Open(t.Context(), config)
		wantStorage(t, err, want)
	}
	if !bytes.Equal(database, must(os.ReadFile(config.DatabasePath()))) {
		t.Error("a refused start changed the database")
	}
	check(t, os.WriteFile(config.KeyPath(), []byte(" "+strings.TrimSpace(string(key))+" \r\n"), 0o600))
	open(t, config)
}

func TestOperatorsKeyIsUsed(t *testing.T) {
	_, first := onDisk(t)
	key := must(os.ReadFile(first.KeyPath()))
	config := Config{DataDir: t.TempDir(), KeyFile: first.KeyPath()}
	check(t, open(t, config).Close())
	open(t, config)
	if !bytes.Equal(key, must(os.ReadFile(first.KeyPath()))) || exists(filepath.Join(config.DataDir, "root.key")) {
		t.Error("another key was made")
	}
}

func TestUnusableHeaderStopsTheStart(t *testing.T) {
	for want, spoil := range map[string]func(*Store) error{
		"has format 3": func(s *Store) error {
			header, version, _ := s.readHeader(t.Context())
			header.Format++
			return s.writeHeader(t.Context(), header, version)
		},
		"has no header": func(s *Store) error {
			_, version, _ := s.readHeader(t.Context())
			return s.records.Delete(t.Context(), headerKind, headerKey, version)
		},
	} {
		s, config := onDisk(t)
		must(notes(s).Create(t.Context(), "a", nil))
		check(t, errors.Join(spoil(s), s.Close()))
		_, err := Open(t.Context(), config)
		wantStorage(t, err, want)
	}
}

func TestNothingIsReadableOnDisk(t *testing.T) {
	s, config := onDisk(t)
	secret := noise(1, 32)
	must(notes(s).Create(t.Context(), "visible-key", wrapperspb.String("hunter2")))
	hidden := []string{"hunter2", string(secret), string(must(base64.StdEncoding.DecodeString(string(must(os.ReadFile(config.KeyPath()))))))}
	for _, data := range [][]byte{secret, append(noise(2, 1<<16), secret...)} {
		hidden = append(hidden, strings.TrimPrefix(must(s.Blobs().Put(t.Context(), data)), "sha256:"))
	}
	var disk string
	for _, file := range sqlite.Files(config.DatabasePath()) {
		disk += string(must(os.ReadFile(file)))
	}
	if !strings.Contains(disk, "visible-key") {
		t.Fatal("these are not the files that were written")
	}
	for _, text := range hidden {
		if strings.Contains(disk, text) {
			t.Errorf("%q is readable", text)
		}
	}
}
