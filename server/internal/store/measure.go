package store

import (
	"context"
	"time"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// Meter is told of a call of a driver.
type Meter func(call string, took time.Duration, err error)

// Measure has meter told of the drivers' calls. Nothing else may be using the store yet.
func (s *Store) Measure(meter Meter) {
	s.records, s.content = measuredRecords{s.records, meter}, measuredBlobs{s.content, meter}
}

func (m Meter) since(began time.Time, call string, err *error) { m(call, time.Since(began), *err) }

type measuredRecords struct {
	driver.Records
	meter Meter
}

func (m measuredRecords) Get(ctx context.Context, kind, key string) (_ driver.Record, err error) {
	defer m.meter.since(time.Now(), "get", &err)
	return m.Records.Get(ctx, kind, key)
}

func (m measuredRecords) Create(ctx context.Context, kind string, record driver.Record) (_ Version, err error) {
	defer m.meter.since(time.Now(), "create", &err)
	return m.Records.Create(ctx, kind, record)
}

func (m measuredRecords) Swap(ctx context.Context, kind string, record driver.Record) (_ Version, err error) {
	defer m.meter.since(time.Now(), "swap", &err)
	return m.Records.Swap(ctx, kind, record)
}

func (m measuredRecords) Delete(ctx context.Context, kind, key string, version Version) (err error) {
	defer m.meter.since(time.Now(), "delete", &err)
	return m.Records.Delete(ctx, kind, key, version)
}

func (m measuredRecords) List(ctx context.Context, kind string, query Query) (_ []driver.Record, err error) {
	defer m.meter.since(time.Now(), "list", &err)
	return m.Records.List(ctx, kind, query)
}

type measuredBlobs struct {
	driver.Blobs
	meter Meter
}

func (m measuredBlobs) Put(ctx context.Context, key string, data []byte) (err error) {
	defer m.meter.since(time.Now(), "blob_put", &err)
	return m.Blobs.Put(ctx, key, data)
}

func (m measuredBlobs) Get(ctx context.Context, key string) (_ []byte, err error) {
	defer m.meter.since(time.Now(), "blob_get", &err)
	return m.Blobs.Get(ctx, key)
}

func (m measuredBlobs) Delete(ctx context.Context, key string) (err error) {
	defer m.meter.since(time.Now(), "blob_delete", &err)
	return m.Blobs.Delete(ctx, key)
}
