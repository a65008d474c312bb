package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	records driver.Records
	content driver.Blobs
	sealer  *sealer
	blobs   *Blobs
	closers []func() error
	// sweep removes what crashes have left inside a driver. Most need none.
	sweep func(context.Context, time.Time) error
	lost  chan error
	// longestPage lets the pages of a scan grow beyond pageSize.
	longestPage int
	// home is where content is, unless it is inline.
	home      *home
	algorithm digest.Algorithm

	id      string
	epoch   atomic.Uint64
	raising sync.Mutex
}

// Open opens a store, or creates it and its root key if it is empty.
func Open(ctx context.Context, config Config) (_ *Store, err error) {
	s := &Store{}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := s.connect(ctx, config); err != nil {
		return nil, err
	}
	if err := s.initialize(ctx, config); err != nil {
		return nil, err
	}
	if err := s.ready(ctx, config); err != nil {
		return nil, err
	}
	if err := s.upgrade(ctx); err != nil {
		return nil, err
	}
	if err := s.bindContent(ctx, config); err != nil {
		return nil, err
	}
	if !config.Shared() {
		return s, nil
	}
	if config.DataDir != "" {
		if err := makeDataDir(config.DataDir); err != nil {
			return nil, err
		}
	}
	if err := s.attend(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Close waits for the writes under way and releases the data directory.
func (s *Store) Close() error {
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// Blobs returns the store's blobs.
func (s *Store) Blobs() *Blobs { return s.blobs }

// ready makes a store with a header usable.
func (s *Store) ready(ctx context.Context, config Config) (err error) {
	if s.sealer == nil {
		if err := s.unlock(ctx, config); err != nil {
			return err
		}
	}
	s.blobs, err = newBlobs(s)
	return err
}
