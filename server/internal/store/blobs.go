package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/digest"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
)

const (
	blobKind    = "store-blob"
	contentKind = "store-content"

	// renewInterval is how stale a blob's record may be before a reuse writes it.
	renewInterval = time.Minute
	// inlineLimit is the compressed size up to which content is kept in its record,
	// which takes one write instead of two. The collector reads every record, so it
	// must stay small.
	inlineLimit = 4 << 10
	// putTimeout keeps a writer from recording an upload that the collector may
	// already take for abandoned.
	putTimeout = abandonedAfter / 4
)

type blobEntry = Entry[*storev1.BlobRecord]

// Blobs holds immutable content, addressed by its digest.
type Blobs struct {
	store   *Store
	table   *Table[*storev1.BlobRecord]
	encoder *zstd.Encoder
	decoder *zstd.Decoder
	now     func() time.Time
	// lost has the content keys that a read found missing or damaged. Their blobs
	// count as absent to writers, so that whoever has the data again repairs them.
	lost sync.Map
}

func newBlobs(s *Store) (*Blobs, error) {
	// The digest and the encryption make zstd's own checksum redundant.
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
	if err != nil {
		return nil, err
	}
	return &Blobs{store: s, table: NewTable[*storev1.BlobRecord](s, blobKind, nil), encoder: encoder, decoder: decoder, now: time.Now}, nil
}

// Put stores data, or renews it if it is there, and returns its digest. The caller
// then has the collector's grace period to store a reference to it.
func (b *Blobs) Put(ctx context.Context, data []byte) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, putTimeout)
	defer cancel()
	sum := digest.Of(data)
	name := b.store.sealer.name(sum)
	var record *storev1.BlobRecord
	for {
		current, err := b.renew(ctx, name)
		if err == nil {
			if err = b.vouch(ctx, current, data); LostRace(err) {
				continue
			}
		}
		if err == nil {
			if key := record.GetKey(); key != "" && key != current.Value.GetKey() {
				// Another writer came first. If this fails, the collector does it.
				_ = b.store.content.Delete(ctx, key)
			}
			return sum, nil
		}
		if !errors.Is(err, ErrNotFound) {
			return "", err
		}
		if record == nil {
			if record, err = b.upload(ctx, name, sum, data); err != nil {
				return "", err
			}
		}
		record.Renewed = timestamppb.New(b.now())
		if current.Version == "" {
			_, err = b.table.Create(ctx, name, record)
		} else {
			_, err = b.table.Swap(ctx, blobEntry{Key: name, Version: current.Version, Value: record})
		}
		if err == nil {
			return sum, nil
		}
		if !LostRace(err) {
			return "", err
		}
	}
}

// Get returns the content that has the digest, or ErrNotFound.
func (b *Blobs) Get(ctx context.Context, digest string) ([]byte, error) {
	var tried Version
	for {
		entry, err := b.live(ctx, b.store.sealer.name(digest))
		if err != nil {
			return nil, fmt.Errorf("blob %s: %w", digest, err)
		}
		if entry.Version == tried {
			b.lost.Store(entry.Value.GetKey(), true)
			return nil, damaged("blob", digest, errContentGone)
		}
		// Content that is gone is damage only if its record has not changed since.
		data, err := b.read(ctx, entry.Value)
		if key := entry.Value.GetKey(); err == nil {
			b.lost.Delete(key)
		} else if _, broken := errors.AsType[*damage](err); broken && key != "" {
			b.lost.Store(key, true)
		}
		if !errors.Is(err, errContentGone) {
			return data, err
		}
		tried = entry.Version
	}
}

// Renew does for content that is already stored what Put would do, or returns
// ErrNotFound.
func (b *Blobs) Renew(ctx context.Context, digest string) error {
	if _, err := b.renew(ctx, b.store.sealer.name(digest)); err != nil {
		return fmt.Errorf("blob %s: %w", digest, err)
	}
	return nil
}

// vouch gives a stored blob the checksum that it lacks, and refuses other data
// under its name.
func (b *Blobs) vouch(ctx context.Context, entry blobEntry, data []byte) error {
	if have := entry.Value.GetChecksum(); have != "" && !digest.Matches(have, data) {
		return damaged("blob", entry.Value.GetDigest(), errors.New("other content has the same name"))
	} else if have != "" || b.store.algorithm != digest.SHA512 {
		return nil
	}
	entry.Value.Checksum = digest.SHA512.Of(data)
	_, err := b.table.Swap(ctx, entry)
	return err
}

// live returns a blob's record. One that is being deleted comes with ErrNotFound.
func (b *Blobs) live(ctx context.Context, name string) (blobEntry, error) {
	entry, err := b.table.Get(ctx, name)
	if entry.Value.GetDeleting() {
		return entry, ErrNotFound
	}
	return entry, err
}

// renew is live, and brings the record up to date if it is stale.
func (b *Blobs) renew(ctx context.Context, name string) (blobEntry, error) {
	for {
		entry, err := b.live(ctx, name)
		if _, lost := b.lost.Load(entry.Value.GetKey()); lost {
			return entry, ErrNotFound
		}
		if err != nil || b.now().Sub(entry.Value.GetRenewed().AsTime()) < renewInterval {
			return entry, err
		}
		entry.Value.Renewed = timestamppb.New(b.now())
		if entry, err = b.table.Swap(ctx, entry); !LostRace(err) {
			return entry, err
		}
	}
}

// upload returns the record for data, having stored the content unless it fits in.
func (b *Blobs) upload(ctx context.Context, name, sum string, data []byte) (*storev1.BlobRecord, error) {
	record := &storev1.BlobRecord{Digest: sum}
	if b.store.algorithm == digest.SHA512 {
		record.Checksum = digest.SHA512.Of(data)
	}
	packed := b.encoder.EncodeAll(data, nil)
	if len(packed) <= inlineLimit {
		record.Content = &storev1.BlobRecord_Inline{Inline: packed}
		return record, nil
	}
	key := newContentKey(name, b.now())
	if err := b.store.content.Put(ctx, key, b.store.sealer.seal(contentKind, key, packed)); err != nil {
		return nil, failure(ctx, "write", err)
	}
	record.Content = &storev1.BlobRecord_Key{Key: key}
	return record, nil
}

var errContentGone = errors.New("its content is missing")

// read returns a record's content, verified, or errContentGone.
func (b *Blobs) read(ctx context.Context, record *storev1.BlobRecord) ([]byte, error) {
	packed := record.GetInline()
	if key := record.GetKey(); key != "" {
		sealed, err := b.store.content.Get(ctx, key)
		if errors.Is(err, ErrNotFound) {
			return nil, errContentGone
		}
		if err != nil {
			return nil, failure(ctx, "be read", err)
		}
		if packed, err = b.store.sealer.open(contentKind, key, sealed); err != nil {
			return nil, damaged("blob", record.GetDigest(), err)
		}
	}
	data, err := b.decoder.DecodeAll(packed, nil)
	if checksum := record.GetChecksum(); err == nil && (digest.Of(data) != record.GetDigest() || checksum != "" && !digest.Matches(checksum, data)) {
		err = errors.New("its content has another digest")
	}
	if err != nil {
		return nil, damaged("blob", record.GetDigest(), err)
	}
	return data, nil
}
