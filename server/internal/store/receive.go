package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
	"github.com/flotilla-sh/flotilla/server/internal/store/objects"
)

// A transfer fills a store from another, for a migration or a restore. Its first
// write marks the target's header incomplete, and its last clears the mark.
type transfer struct {
	source, target *Store
	// config is the target's, and header the one that it is to have.
	config Config
	header *storev1.StoreHeader
	// version is that of the target's header, which another transfer would change.
	version Version
	// contentStays is set if the target is sure to have the source's prefix.
	contentStays bool
}

// occupant returns the target's header, if it has one, and whether it holds
// anything but an unfinished copy of the source.
func (t *transfer) occupant(ctx context.Context) (*storev1.StoreHeader, bool, error) {
	record, err := t.target.records.Get(ctx, headerKind, headerKey)
	if errors.Is(err, ErrNotFound) {
		empty, err := t.target.empty(ctx)
		return nil, !empty, err
	}
	if err != nil {
		return nil, false, failure(ctx, "be read", err)
	}
	t.version = record.Version
	header, err := decodeHeader(record, nil)
	if _, broken := errors.AsType[*damage](err); broken {
		return nil, true, nil
	}
	return header, !header.GetIncomplete() || header.GetId() != t.source.id, err
}

// keepsClaim reports whether both stores' prefixes have one name, and so may be one.
func (t *transfer) keepsClaim() bool {
	return t.source.home != nil && t.source.home.place == t.config.Objects.String()
}

// rehome names the configured blob store in a header. The claim is derived, so
// that a repeated attempt finds the prefix its own; earlier is the header of
// the store that this one replaces, whose prefix it may take over.
func rehome(header *storev1.StoreHeader, config Config, earlier *storev1.StoreHeader) {
	header.BlobStore, header.BlobClaim = config.Objects.String(), ""
	switch {
	case header.GetBlobStore() == objects.Inline:
	case earlier.GetId() == header.GetId() && earlier.GetBlobStore() == header.GetBlobStore():
		header.BlobClaim = earlier.GetBlobClaim()
	default:
		header.BlobClaim = fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, header.GetId(), header.GetEpoch(), config.Place())))
	}
}

// fill discards whatever records the target has, and copies the source's.
// Content that is left over goes with the target's first collection.
func (t *transfer) fill(ctx context.Context) (err error) {
	if err := t.target.reserveContent(ctx, t.config, t.header); err != nil {
		return err
	}
	t.header.Format, t.header.Incomplete, t.header.MovedTo = format, true, ""
	if t.version, err = t.target.putHeader(ctx, t.header, t.version); err != nil {
		return t.contested(err)
	}
	// A server that started meanwhile has seen the mark, or is seen here.
	if err := t.target.checkUnattended(ctx, t.config.Place()); err != nil {
		return err
	}
	err = t.target.eachRecord(ctx, copiers, func(ctx context.Context, kind string, record driver.Record) error {
		return failure(ctx, "delete", t.target.records.Delete(ctx, kind, record.Key, record.Version))
	})
	if err != nil {
		return t.contested(err)
	}
	if t.target.sealer != t.source.sealer {
		return t.contested(recode(ctx, t.source, t.target))
	}
	if !t.contentStays {
		if err := copyContent(ctx, t.source.content, t.target.content, map[string]bool{}); err != nil {
			return err
		}
	}
	return t.contested(copyRecords(ctx, t.source, t.target))
}

// check reads the whole target back. It may have no faults but those allowed.
func (t *transfer) check(ctx context.Context, references References, allowed []string) (*Report, error) {
	report, err := t.target.examine(ctx, references)
	if err != nil {
		return nil, err
	}
	report.ID, report.Epoch = t.header.GetId(), t.header.GetEpoch()
	for _, fault := range report.Faults {
		if !slices.Contains(allowed, fault) {
			return nil, problem.New(problem.Storage, "the copy in %s is damaged, and no server will start on it: %s", t.config.Place(), fault)
		}
	}
	return report, nil
}

// compare fails unless the two stores now hold the same records.
func (t *transfer) compare(ctx context.Context) error {
	want, err := t.source.fingerprint(ctx)
	if err != nil {
		return err
	}
	got, err := t.target.fingerprint(ctx)
	if err == nil && got != want {
		return problem.New(problem.Storage, "the copy in %s differs from its source, so one of them was written to meanwhile: stop what uses them, and run this again", t.config.Place())
	}
	return err
}

func (t *transfer) finish(ctx context.Context) error {
	t.header.Incomplete = false
	return t.contested(t.target.writeHeader(ctx, t.header, t.version))
}

func (t *transfer) contested(err error) error {
	if LostRace(err) {
		return problem.New(problem.Storage, "something else is writing to %s: stop it, and run this again", t.config.Place())
	}
	return err
}
