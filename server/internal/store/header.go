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
	//
	// 2 lays everything out as 1 did. It keeps out the servers of format 1, which
	// would ignore a token's grants and expiry, and the marks in the header.
	format = 2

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

func epochNow() uint64 { return uint64(time.Now().UnixMilli()) }

// initialize gives an empty store its header, and leaves any other as it is.
func (s *Store) initialize(ctx context.Context, config Config) error {
	if empty, err := s.empty(ctx); err != nil || !empty {
		return err
	}
	root, err := config.ensureRootKey(ctx)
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
	return s.unwrap(header, root)
}

func (s *Store) empty(ctx context.Context) (bool, error) {
	// The header usually answers, and costs less than a look at every kind.
	if _, err := s.records.Get(ctx, headerKind, headerKey); !errors.Is(err, ErrNotFound) {
		return false, failure(ctx, "be read", err)
	}
	kinds, err := s.records.Kinds(ctx)
	return len(kinds) == 0, failure(ctx, "be read", err)
}

// upgrade refuses a store that no server may use, and brings any other to the
// present format.
func (s *Store) upgrade(ctx context.Context) error {
	return s.changeHeader(ctx, usable)
}

func usable(header *storev1.StoreHeader) error {
	switch {
	case header.GetIncomplete():
		return problem.New(problem.Storage, "the store is a copy that was not finished: run the flotilla-server migrate or restore that began it again")
	case header.GetMovedTo() != "":
		return problem.New(problem.Storage,
			"the store was migrated to %s: start the server on that, or go back to this one with flotilla-server raise-epoch --take-back", header.GetMovedTo())
	}
	return nil
}

// unlock reads the header and decrypts the data key.
func (s *Store) unlock(ctx context.Context, config Config) error {
	for tried, refusal := Version(""), error(nil); ; {
		header, version, err := s.readHeader(ctx)
		if err != nil {
			return err
		}
		if version == tried {
			return refusal
		}
		root, err := config.readRootKey(ctx)
		if err != nil {
			return err
		}
		// A rotation between the two reads makes the key newer than the header.
		if tried, refusal = version, s.unwrap(header, root); refusal == nil {
			return nil
		}
	}
}

func (s *Store) unwrap(header *storev1.StoreHeader, root *rootKey) error {
	key, err := dataKey(header, root)
	if err != nil {
		return err
	}
	s.id = header.GetId()
	s.epoch.Store(header.GetEpoch())
	s.sealer, err = newSealer(key)
	return err
}

func dataKey(header *storev1.StoreHeader, root *rootKey) ([]byte, error) {
	for _, wrapped := range append([][]byte{header.GetWrappedKey()}, header.GetSpareKeys()...) {
		if key, err := root.open(headerKind, header.GetId(), wrapped); err == nil {
			return key, nil
		}
	}
	return nil, problem.New(problem.Storage,
		"%s is not the root key of store %s: give every server, and every backup, its store's key with --key-file or --key-secret", root.place, header.GetId())
}

func (s *Store) readHeader(ctx context.Context) (*storev1.StoreHeader, Version, error) {
	record, err := s.records.Get(ctx, headerKind, headerKey)
	header, err := decodeHeader(record, failure(ctx, "be read", err))
	return header, record.Version, err
}

// decodeHeader takes the results of reading the header's record.
func decodeHeader(record driver.Record, err error) (*storev1.StoreHeader, error) {
	if errors.Is(err, ErrNotFound) {
		return nil, problem.New(problem.Storage, "the store has no header, so nothing in it can be decrypted: check the flags that say where it is, or restore a backup")
	}
	if err != nil {
		return nil, err
	}
	header := &storev1.StoreHeader{}
	if err := proto.Unmarshal(record.Value, header); err != nil {
		return nil, damaged(headerKind, headerKey, err)
	}
	if header.GetFormat() > format {
		return nil, problem.New(problem.Storage,
			"the store has format %d, and this server knows formats up to %d: run a newer flotilla-server", header.GetFormat(), format)
	}
	return header, nil
}

// changeHeader is Table.Update for the header, which it leaves at the present format.
func (s *Store) changeHeader(ctx context.Context, change func(*storev1.StoreHeader) error) error {
	for {
		before, version, err := s.readHeader(ctx)
		if err != nil {
			return err
		}
		header := proto.CloneOf(before)
		header.Format = format
		if err := change(header); err != nil || proto.Equal(before, header) {
			return err
		}
		if err := s.writeHeader(ctx, header, version); !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

// writeHeader replaces the header at version, or creates it if version is empty.
func (s *Store) writeHeader(ctx context.Context, header *storev1.StoreHeader, version Version) error {
	_, err := s.putHeader(ctx, header, version)
	return err
}

// putHeader is writeHeader, and returns the new version.
func (s *Store) putHeader(ctx context.Context, header *storev1.StoreHeader, version Version) (Version, error) {
	value, err := proto.Marshal(header)
	if err != nil {
		return "", err
	}
	write := s.records.Swap
	if version == "" {
		write = s.records.Create
	}
	version, err = write(ctx, headerKind, driver.Record{Key: headerKey, Version: version, Value: value})
	return version, failure(ctx, "write its header", err)
}
