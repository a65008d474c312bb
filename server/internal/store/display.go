package store

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// ReleaseKind is the kind of the records that hold a storev1.Release.
const ReleaseKind = "release"

// displayed gives releases their display fields. It reads them from the sealed
// value, so that a copy from a driver that keeps none has them too.
type displayed struct {
	driver.Records
	store *Store
}

func (d displayed) Create(ctx context.Context, kind string, record driver.Record) (Version, error) {
	return d.Records.Create(ctx, kind, d.describe(kind, record))
}

func (d displayed) Swap(ctx context.Context, kind string, record driver.Record) (Version, error) {
	return d.Records.Swap(ctx, kind, d.describe(kind, record))
}

func (d displayed) describe(kind string, record driver.Record) driver.Record {
	if kind != ReleaseKind {
		return record
	}
	release := &storev1.Release{}
	if plain, err := d.store.sealer.open(kind, record.Key, record.Value); err != nil || proto.Unmarshal(plain, release) != nil {
		return record
	}
	record.Display = driver.Display{Release: release.GetRef().GetName()}
	if revisions := release.GetHistory().GetRevisions(); len(revisions) > 0 {
		latest := revisions[len(revisions)-1].GetSummary()
		record.Display.Revision, record.Display.Status = int64(latest.GetNumber()), helmrecord.StatusName(latest.GetStatus())
	}
	return record
}
