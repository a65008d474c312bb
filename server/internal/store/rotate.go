package store

import (
	"bytes"
	"context"
	"slices"
	"time"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// A rotation has three steps, each a single write: the header is made to open
// with the new key too, the new key takes the old one's place, and the header
// drops the old one. After any of them, the key that is in place works. Running
// servers hold the data key, which stays the same, and notice nothing.

// RotateKey replaces the root key with a new one, and returns where it has kept
// the old one, which earlier backups need.
func RotateKey(ctx context.Context, config Config) (kept string, err error) {
	holder, err := config.keyHolder()
	if err != nil {
		return "", err
	}
	err = withHeader(ctx, config, func(s *Store, old *rootKey) (err error) {
		kept, err = s.rotate(ctx, holder, old)
		return err
	})
	return kept, err
}

// AddKey is a rotation's first step: the key in a file, which is created if it is
// missing, opens the store as well as the configured one.
func AddKey(ctx context.Context, config Config, file string) error {
	return withHeader(ctx, config, func(s *Store, old *rootKey) error {
		next, err := Config{KeyFile: file}.ensureRootKey(ctx)
		if err == nil {
			_, err = s.addKey(ctx, old, next)
		}
		return err
	})
}

// DropOtherKeys is a rotation's last step: only the configured key opens the
// store. It returns how many keys no longer do.
func DropOtherKeys(ctx context.Context, config Config) (dropped int, err error) {
	err = withHeader(ctx, config, func(s *Store, root *rootKey) error {
		return s.changeHeader(ctx, func(header *storev1.StoreHeader) error {
			dropped = len(header.GetSpareKeys())
			return keepOnly(header, root)
		})
	})
	return dropped, err
}

// RaiseEpoch gives a store that was put back by other means than Restore the
// epoch that Restore would. takeBack lets servers use one that was migrated away.
func RaiseEpoch(ctx context.Context, config Config, takeBack bool) (epoch uint64, err error) {
	err = withHeader(ctx, config, func(s *Store, _ *rootKey) error {
		return s.changeHeader(ctx, func(header *storev1.StoreHeader) error {
			if takeBack {
				header.MovedTo = ""
			}
			epoch = max(epochNow(), header.GetEpoch()+1)
			header.Epoch = epoch
			return usable(header)
		})
	})
	return epoch, err
}

func (s *Store) rotate(ctx context.Context, holder keyHolder, old *rootKey) (string, error) {
	next, err := parseRootKey(newKeyText(), old.place)
	if err != nil {
		return "", err
	}
	spares, err := s.addKey(ctx, old, next)
	if err != nil {
		return "", err
	}
	kept, err := holder.Replace(ctx, old.text, next.text, ".until-"+time.Now().UTC().Format("20060102T150405.000Z"))
	if err != nil {
		return "", problem.New(problem.Storage,
			"cannot replace the root key %s, and the key there still works (if it is read-only, use rotate-key --add): %w", old.place, err)
	}
	err = s.changeHeader(ctx, func(header *storev1.StoreHeader) error {
		// That one's key may be in place by now.
		if !slices.EqualFunc(spares, header.GetSpareKeys(), bytes.Equal) {
			return problem.New(problem.Storage, "another rotation ran at the same time")
		}
		return keepOnly(header, next)
	})
	if err != nil {
		return "", problem.New(problem.Storage,
			"%s holds a new key that works, but the old one, now in %s, may work too: run flotilla-server rotate-key --finish: %w", old.place, kept, err)
	}
	return kept, nil
}

// addKey returns the header's spare keys as it left them.
func (s *Store) addKey(ctx context.Context, old, next *rootKey) (spares [][]byte, err error) {
	err = s.changeHeader(ctx, func(header *storev1.StoreHeader) error {
		key, err := dataKey(header, old)
		if _, absent := dataKey(header, next); err == nil && absent != nil {
			header.SpareKeys = append(header.SpareKeys, next.seal(headerKind, header.GetId(), key))
		}
		spares = header.GetSpareKeys()
		return err
	})
	return spares, err
}

func keepOnly(header *storev1.StoreHeader, root *rootKey) error {
	key, err := dataKey(header, root)
	header.WrappedKey, header.SpareKeys = root.seal(headerKind, header.GetId(), key), nil
	return err
}

// withHeader runs work on a store that exists, and that the configured key opens.
// It takes no lock, as work changes only the header, by compare-and-swap.
func withHeader(ctx context.Context, config Config, work func(*Store, *rootKey) error) error {
	if err := config.checkExists(); err != nil {
		return err
	}
	s := &Store{}
	defer s.Close()
	if err := s.connectUnlocked(ctx, config); err != nil {
		return err
	}
	if err := s.unlock(ctx, config); err != nil {
		return err
	}
	root, err := config.readRootKey(ctx)
	if err != nil {
		return err
	}
	return work(s, root)
}
