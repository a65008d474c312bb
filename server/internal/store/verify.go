package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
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

// Verify reads everything in a backup, or in the configured store if backup is
// empty, as it is at one moment. It writes nothing, and a server may be running.
// An error means that it could not look; damage is in the report.
func Verify(ctx context.Context, config Config, backup string, references References) (*Report, error) {
	if err := config.checkDurable(); err != nil {
		return nil, err
	}
	report, err := verifyOnce(ctx, config, backup, references)
	if err != nil || len(report.Faults) == 0 || backup != "" || !config.Objects.External() {
		return report, err
	}
	// An object store doesn't stand still: content may have been collected since that moment.
	again, err := verifyOnce(ctx, config, backup, references)
	if err == nil {
		again.Faults = slices.DeleteFunc(again.Faults, func(fault string) bool { return !slices.Contains(report.Faults, fault) })
	}
	return again, err
}

func verifyOnce(ctx context.Context, config Config, backup string, references References) (_ *Report, err error) {
	var s *Store
	var file *sqlite.DB
	if backup == "" && config.Shared() {
		s, err = freeze(ctx, config)
	} else {
		s, file, err = snapshot(ctx, cmp.Or(backup, config.DatabasePath()))
	}
	if err != nil {
		return nil, err
	}
	defer s.Close()
	header, err := s.readyToRead(ctx, config, backup == "")
	if err != nil {
		return nil, err
	}
	if header.GetIncomplete() {
		return nil, usable(header)
	}
	var faults []string
	if file != nil {
		if faults, err = file.Check(ctx); err != nil {
			faults = append(faults, err.Error())
		}
	}
	for i := range faults {
		faults[i] = "the database file: " + faults[i]
	}
	report, err := s.examine(ctx, references)
	if err == nil {
		report.Faults = append(faults, report.Faults...)
	}
	return report, err
}

// readyToRead unlocks a snapshot and finds its content. A backup has its own,
// whatever blob store is configured.
func (s *Store) readyToRead(ctx context.Context, config Config, configured bool) (*storev1.StoreHeader, error) {
	if err := s.unlock(ctx, config); err != nil {
		return nil, err
	}
	header, _, err := s.readHeader(ctx)
	if err == nil && (configured || header.GetBlobClaim() != "") {
		err = s.findContent(ctx, config)
	}
	return header, err
}

// examine checks everything in an unlocked store.
func (s *Store) examine(ctx context.Context, references References) (_ *Report, err error) {
	if s.blobs, err = newBlobs(s); err != nil {
		return nil, err
	}
	v := &verifier{Store: s, report: Report{ID: s.ID(), Epoch: s.Epoch()}, present: map[string]bool{}}
	v.checkRecords(ctx)
	v.checkBlobs(ctx)
	v.checkReferences(ctx, references)
	return &v.report, ctx.Err()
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
		if kind == headerKind || kind == blobKind || kind == attendanceKind {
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
