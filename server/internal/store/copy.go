package store

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// copiers is how many records or blobs are in flight, and so in memory, at once.
const copiers = 16

// eachRecord visits, several at a time, every record that a copy must have but the header.
func (s *Store) eachRecord(ctx context.Context, atOnce int, visit func(ctx context.Context, kind string, record driver.Record) error) error {
	kinds, err := s.records.Kinds(ctx)
	if err != nil {
		return failure(ctx, "be read", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, kind := range kinds {
		if kind == headerKind || kind == attendanceKind {
			continue
		}
		for record, err := range s.scan(ctx, kind, Query{}) {
			group.Go(func() error {
				if err != nil {
					return err
				}
				return visit(ctx, kind, record)
			})
		}
	}
	return group.Wait()
}

// copyRecords copies records as they are sealed, and so needs no key.
func copyRecords(ctx context.Context, from, to *Store) error {
	return from.eachRecord(ctx, copiers, to.receiveRecord)
}

func (s *Store) receiveRecord(ctx context.Context, kind string, record driver.Record) error {
	_, err := s.records.Create(ctx, kind, record)
	return failure(ctx, "write", err)
}

// copyContent copies what is not yet in done, and adds it there.
func copyContent(ctx context.Context, from, to driver.Blobs, done map[string]bool) error {
	return eachContent(ctx, from, done, func(ctx context.Context, key string) error {
		data, err := from.Get(ctx, key)
		if errors.Is(err, ErrNotFound) {
			return nil // It was collected meanwhile.
		}
		if err != nil {
			return failure(ctx, "be read", err)
		}
		return failure(ctx, "write", to.Put(ctx, key, data))
	})
}

func eachContent(ctx context.Context, in driver.Blobs, done map[string]bool, visit func(ctx context.Context, key string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(copiers)
	for after := ""; ; {
		keys, err := in.Keys(ctx, after, pageSize)
		if err != nil || len(keys) == 0 {
			group.Go(func() error { return failure(ctx, "be read", err) })
			return group.Wait()
		}
		for _, key := range keys {
			if _, _, ours := parseContentKey(key); ours && !done[key] {
				done[key] = true
				group.Go(func() error { return visit(ctx, key) })
			}
		}
		after = keys[len(keys)-1]
	}
}

// recode copies records and their content into a store with another data key.
func recode(ctx context.Context, from, to *Store) error {
	return from.eachRecord(ctx, copiers, func(ctx context.Context, kind string, record driver.Record) error {
		plain, err := from.sealer.open(kind, record.Key, record.Value)
		if err != nil {
			return damaged(kind, record.Key, err)
		}
		if kind == blobKind {
			if record.Key, plain, err = recodeBlob(ctx, from, to, plain); err != nil {
				return err
			}
		}
		record.Value = to.sealer.seal(kind, record.Key, plain)
		return to.receiveRecord(ctx, kind, record)
	})
}

// recodeBlob returns a blob's record with its new name: names depend on the data key.
func recodeBlob(ctx context.Context, from, to *Store, plain []byte) (string, []byte, error) {
	blob := &storev1.BlobRecord{}
	if err := proto.Unmarshal(plain, blob); err != nil {
		return "", nil, err
	}
	name := to.sealer.name(blob.GetDigest())
	if old := blob.GetKey(); old != "" {
		key := newContentKey(name, time.Now())
		blob.Content = &storev1.BlobRecord_Key{Key: key}
		if !blob.GetDeleting() {
			sealed, err := from.content.Get(ctx, old)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return "", nil, failure(ctx, "be read", err)
			}
			packed, cause := from.sealer.open(contentKind, old, sealed)
			if cause != nil {
				return "", nil, damaged("blob", blob.GetDigest(), errors.Join(err, cause))
			}
			if err := to.content.Put(ctx, key, to.sealer.seal(contentKind, key, packed)); err != nil {
				return "", nil, failure(ctx, "write", err)
			}
		}
	}
	plain, err := proto.Marshal(blob)
	return name, plain, err
}

// fingerprint is equal for two stores whose records say the same, whatever their
// drivers and data keys.
func (s *Store) fingerprint(ctx context.Context) (sum [sha256.Size]byte, err error) {
	err = s.eachRecord(ctx, 1, func(_ context.Context, kind string, record driver.Record) error {
		value, err := s.sealer.open(kind, record.Key, record.Value)
		if blob := (&storev1.BlobRecord{}); err != nil {
			value = record.Value
		} else if kind == blobKind && proto.Unmarshal(value, blob) == nil {
			record.Key, value = blob.GetDigest(), fmt.Append(nil, blob.GetDeleting(), blob.GetRenewed().AsTime())
		}
		one := sha256.Sum256(append(fmt.Appendf(nil, "%q %q %q ", kind, record.Key, record.Index), value...))
		subtle.XORBytes(sum[:], sum[:], one[:])
		return nil
	})
	return sum, err
}
