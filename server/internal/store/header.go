package store

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const (
	// format is the version of what this package writes through the drivers.
	format = 1

	headerKind = "store-header"
	headerKey  = "header"
)

// ID names the store. A restored backup keeps it.
func (s *Store) ID() string { return s.id }

// Epoch is the first half of every fence. It starts as the Unix time of the
// store's creation in milliseconds, so that a new store outranks the fences that
// an earlier one left in clusters.
func (s *Store) Epoch() uint64 { return s.epoch.Load() }

// RaiseEpoch durably makes the epoch greater than above, unless it is already.
func (s *Store) RaiseEpoch(ctx context.Context, above uint64) error {
	if above == math.MaxUint64 {
		return problem.New(problem.Invalid, "there is no epoch above %d", above)
	}
	s.raising.Lock()
	defer s.raising.Unlock()
	for s.Epoch() <= above {
		header, version, err := s.readHeader(ctx)
		if err != nil {
			return err
		}
		if header.GetEpoch() <= above {
			header.Epoch = max(epochNow(), above+1)
			if err := s.writeHeader(ctx, header, version); errors.Is(err, ErrConflict) {
				continue
			} else if err != nil {
				return err
			}
		}
		s.epoch.Store(header.GetEpoch())
	}
	return nil
}

// Ping reports whether the store can be read.
func (s *Store) Ping(ctx context.Context) error {
	_, _, err := s.readHeader(ctx)
	return err
}

func epochNow() uint64 { return uint64(time.Now().UnixMilli()) }

// initialize gives an empty store its header, and leaves any other as it is.
func (s *Store) initialize(ctx context.Context, keyFile string) error {
	kinds, err := s.records.Kinds(ctx)
	if err != nil || len(kinds) > 0 {
		return failure(ctx, "be read", err)
	}
	rootKey, err := ensureRootKey(keyFile)
	if err != nil {
		return err
	}
	root, err := newSealer(rootKey)
	if err != nil {
		return err
	}
	id := strings.ToLower(rand.Text())
	header := &storev1.StoreHeader{Format: format, Id: id, Epoch: epochNow(), WrappedKey: root.seal(headerKind, id, newKey())}
	if err := s.writeHeader(ctx, header, ""); errors.Is(err, ErrExists) {
		return nil // Another replica came first.
	} else if err != nil {
		return err
	}
	return s.unwrap(header, rootKey, keyFile)
}

// unlock reads the header and decrypts the data key.
func (s *Store) unlock(ctx context.Context, keyFile string) error {
	header, _, err := s.readHeader(ctx)
	if err != nil {
		return err
	}
	rootKey, err := readRootKey(keyFile)
	if err != nil {
		return err
	}
	return s.unwrap(header, rootKey, keyFile)
}

func (s *Store) unwrap(header *storev1.StoreHeader, rootKey []byte, keyFile string) error {
	root, err := newSealer(rootKey)
	if err != nil {
		return err
	}
	dataKey, err := root.open(headerKind, header.GetId(), header.GetWrappedKey())
	if err != nil {
		return problem.New(problem.Storage,
			"%s is not the root key of store %s: name the key that it was created with in --key-file", keyFile, header.GetId())
	}
	s.id = header.GetId()
	s.epoch.Store(header.GetEpoch())
	s.sealer, err = newSealer(dataKey)
	return err
}

func (s *Store) readHeader(ctx context.Context) (*storev1.StoreHeader, Version, error) {
	record, err := s.records.Get(ctx, headerKind, headerKey)
	if errors.Is(err, ErrNotFound) {
		return nil, "", problem.New(problem.Storage, "the store has no header, so nothing in it can be decrypted: restore a backup")
	}
	if err != nil {
		return nil, "", failure(ctx, "be read", err)
	}
	header := &storev1.StoreHeader{}
	if err := proto.Unmarshal(record.Value, header); err != nil {
		return nil, "", damaged(headerKind, headerKey, err)
	}
	if header.GetFormat() > format {
		return nil, "", problem.New(problem.Storage,
			"the store has format %d, and this server knows formats up to %d: run a newer flotilla-server", header.GetFormat(), format)
	}
	return header, record.Version, nil
}

// writeHeader replaces the header at version, or creates it if version is empty.
func (s *Store) writeHeader(ctx context.Context, header *storev1.StoreHeader, version Version) error {
	value, err := proto.Marshal(header)
	if err != nil {
		return err
	}
	write := s.records.Swap
	if version == "" {
		write = s.records.Create
	}
	_, err = write(ctx, headerKind, driver.Record{Key: headerKey, Version: version, Value: value})
	return failure(ctx, "write its header", err)
}
