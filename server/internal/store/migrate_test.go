package store

import (
	"context"
	"os"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/objects"
)

// migrating returns options that run work as a step begins.
func migrating(step string, work func()) MigrateOptions {
	return MigrateOptions{References: namedByNotes, Progress: func(now string) {
		if now == step {
			work()
		}
	}}
}

func wantRefused(t *testing.T, config Config, text string) {
	t.Helper()
	_, err := Open(t.Context(), config)
	wantStorage(t, err, text)
}

func TestMigrateBetweenPlaces(t *testing.T) {
	prefix := swiftPrefixes(t)
	from := Config{DataDir: t.TempDir()}
	original := filled(t, from)
	database := inPostgres(t)
	with := func(config Config, blobs objects.Config) Config {
		config.Objects = blobs
		return config
	}
	last := Config{DataDir: t.TempDir()}
	for _, hop := range []struct {
		to      Config
		refusal string
	}{
		{with(from, prefix("a")), "keeps its blobs in swift://"},
		{with(database, prefix("a")), "was migrated to PostgreSQL at"},
		{with(database, prefix("b")), "another copy"},
		{database, "keeps its blobs inline"},
		{with(last, prefix("c")), "was migrated to " + last.DataDir},
		{inPostgres(t), "was migrated to"},
	} {
		_, err := Migrate(t.Context(), from, hop.to, migrating("", nil))
		check(t, err)
		if s := wantWhole(t, hop.to); s.ID() != original.ID() || s.Epoch() != original.Epoch() {
			t.Fatalf("%s has store %s at epoch %d", hop.to.Place(), s.ID(), s.Epoch())
		}
		wantRefused(t, from, hop.refusal)
		from = hop.to
	}
	must(RaiseEpoch(t.Context(), database, true))
	wantWhole(t, database)
}

func TestMigrateToAContainerOfTheSameName(t *testing.T) {
	from := Config{DataDir: t.TempDir(), Objects: swiftPrefixes(t)("a")}
	filled(t, from)
	_, err := Migrate(t.Context(), from, from, migrating("", nil))
	if !problem.Is(err, problem.Invalid) {
		t.Errorf("onto itself: %v", err)
	}
	for _, dir := range []string{from.DataDir, t.TempDir()} {
		to := Config{DataDir: dir, Objects: swiftPrefixes(t)("a")}
		must(Migrate(t.Context(), from, to, migrating("", nil)))
		wantWhole(t, to)
		from = to
	}
}

func TestInterruptedMigration(t *testing.T) {
	from, to := Config{DataDir: t.TempDir()}, inPostgres(t)
	to.Objects = swiftPrefixes(t)("a")
	filled(t, from)
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Migrate(ctx, from, to, migrating("Verifying the copy", cancel)); err == nil {
		t.Fatal("it was not interrupted")
	}
	wantRefused(t, to, "was not finished")
	_, err := Backup(t.Context(), to, t.TempDir()+"/backup")
	wantStorage(t, err, "was not finished")
	wantWhole(t, from)

	stranger := Config{DataDir: t.TempDir()}
	filled(t, stranger)
	if _, err := Migrate(t.Context(), stranger, to, migrating("", nil)); !problem.Is(err, problem.Exists) {
		t.Errorf("over the unfinished copy of another store: %v", err)
	}
	// As if it had got as far as marking the source.
	check(t, withHeader(t.Context(), from, func(s *Store, _ *rootKey) error {
		return s.changeHeader(t.Context(), func(header *storev1.StoreHeader) error {
			header.MovedTo = to.Place()
			return nil
		})
	}))
	must(Migrate(t.Context(), from, to, migrating("", nil)))
	wantWhole(t, to)
	if _, err := Migrate(t.Context(), from, to, migrating("", nil)); !problem.Is(err, problem.Exists) {
		t.Errorf("over its finished copy: %v", err)
	}
}

func TestSourceInUseIsNotMigrated(t *testing.T) {
	t.Parallel()
	ctx, to := t.Context(), Config{DataDir: t.TempDir()}
	_, locked := onDisk(t)
	_, err := Migrate(ctx, locked, to, migrating("", nil))
	wantStorage(t, err, "another flotilla-server")

	from := inPostgres(t)
	filled(t, from)
	var server *Store
	_, err = Migrate(ctx, from, to, migrating("Verifying the copy", func() {
		server = open(t, from)
		check(t, putNoise(t, server, 100))
		check(t, server.Close())
	}))
	wantStorage(t, err, "differs from its source")
	wantRefused(t, to, "was not finished")

	server = open(t, from)
	_, err = Migrate(ctx, from, to, migrating("", nil))
	wantStorage(t, err, "stop every server first")
	must(server.attendance().Create(ctx, "crashed server", timestamppb.Now()))
	check(t, server.Close())
	must(Migrate(ctx, from, to, migrating("", nil)))
	wantNoise(t, open(t, to), 0, 100)
}

func TestDamageIsMigratedOnlyOnRequest(t *testing.T) {
	s, from, _ := backedUp(t)
	must(s.records.Create(t.Context(), "other", must(s.records.Get(t.Context(), "note", "4"))))
	check(t, s.Close())
	to, options := Config{DataDir: t.TempDir()}, migrating("", nil)
	_, err := Migrate(t.Context(), from, to, options)
	wantStorage(t, err, "--allow-damage")
	options.AllowDamage = true
	if report := must(Migrate(t.Context(), from, to, options)); len(report.Faults) != 1 {
		t.Errorf("got the faults %q, want one", report.Faults)
	}
}

func TestNewDataKey(t *testing.T) {
	from, to := Config{DataDir: t.TempDir()}, Config{DataDir: t.TempDir()}
	old, options := filled(t, from), migrating("", nil)
	options.NewDataKey, options.KeepSource = true, true
	must(Migrate(t.Context(), from, to, options))
	wantWhole(t, from)
	wantWhole(t, to)
	if string(must(os.ReadFile(from.KeyPath()))) == string(must(os.ReadFile(to.KeyPath()))) {
		t.Error("the root key was copied")
	}
	s := open(t, to)
	if _, err := old.sealer.open("note", "0", must(s.records.Get(t.Context(), "note", "0")).Value); err == nil {
		t.Error("the old data key opens a record")
	}
	key := must(s.content.Keys(t.Context(), "", 1))[0]
	if _, err := old.sealer.open(contentKind, key, must(s.content.Get(t.Context(), key))); err == nil {
		t.Error("the old data key opens a blob")
	}
}
