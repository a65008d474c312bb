package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/sqlite"
)

// References returns the digests of the blobs that a store's records refer to,
// each with the name of something that needs it.
type References func(context.Context, *Store) (map[string]string, error)

// Report is what a store was found to hold.
type Report struct {
	ID             string
	Epoch          uint64
	Records, Blobs int
	// Faults is empty for a sound store.
	Faults []string
}

// Verify reads everything in a database, which is a backup or config.DatabasePath,
// as it is at one moment. It writes nothing, and a server may be running. An error
// means that it could not look; damage is in the report.
func Verify(ctx context.Context, config Config, database string, references References) (*Report, error) {
	if err := config.checkDurable(); err != nil {
		return nil, err
	}
	s, db, err := snapshot(ctx, database)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := s.ready(ctx, config); err != nil {
		return nil, err
	}
	v := &verifier{Store: s, report: Report{ID: s.ID(), Epoch: s.Epoch()}, present: map[string]bool{}}
	faults, err := db.Check(ctx)
	for _, fault := range faults {
		v.note(fmt.Errorf("the database file: %s", fault))
	}
	v.note(err)
	v.checkRecords(ctx)
	v.checkBlobs(ctx)
	v.checkReferences(ctx, references)
	return &v.report, ctx.Err()
}

// snapshot opens a database for reading, without the lock and as yet without the key.
func snapshot(ctx context.Context, path string) (*Store, *sqlite.DB, error) {
	db, err := sqlite.Snapshot(ctx, path)
	if err != nil {
		return nil, nil, problem.New(problem.Storage, "cannot read the store: %w", err)
	}
	s := &Store{}
	s.use(db)
	return s, db, nil
}

type verifier struct {
	*Store
	report Report
	// present holds the digests that have a record.
	present map[string]bool
}

func (v *verifier) note(err error) {
	if found, ok := errors.AsType[*damage](err); ok {
		err = found
	}
	if err != nil {
		v.report.Faults = append(v.report.Faults, err.Error())
	}
}

// checkRecords needs no types: a record that decrypts is the one that was written.
func (v *verifier) checkRecords(ctx context.Context) {
	kinds, err := v.records.Kinds(ctx)
	v.note(err)
	for _, kind := range kinds {
		if kind == headerKind || kind == blobKind {
			continue
		}
		for record, err := range v.scan(ctx, kind, Query{}) {
			if err == nil {
				v.report.Records++
				if _, cause := v.sealer.open(kind, record.Key, record.Value); cause != nil {
					err = damaged(kind, record.Key, cause)
				}
			}
			v.note(err)
		}
	}
}

func (v *verifier) checkBlobs(ctx context.Context) {
	for entry, err := range v.blobs.table.All(ctx, Query{}) {
		if err == nil && !entry.Value.GetDeleting() {
			v.report.Blobs++
			v.present[entry.Value.GetDigest()] = true
			if _, err = v.blobs.read(ctx, entry.Value); errors.Is(err, errContentGone) {
				err = damaged("blob", entry.Value.GetDigest(), err)
			}
		}
		v.note(err)
	}
}

func (v *verifier) checkReferences(ctx context.Context, references References) {
	users, err := references(ctx, v.Store)
	if err != nil {
		v.note(errors.New("which blobs are needed cannot be told, as a record that names them is unreadable"))
	}
	for _, digest := range slices.Sorted(maps.Keys(users)) {
		if !v.present[digest] {
			v.note(fmt.Errorf("the blob %q is missing, and %q needs it", digest, users[digest]))
		}
	}
}
