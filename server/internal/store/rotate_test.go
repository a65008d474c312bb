package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func wantKey(t *testing.T, config Config, keyFile string, opens bool) {
	t.Helper()
	config.KeyFile = keyFile
	if _, err := Verify(t.Context(), config, "", namedByNotes); opens {
		check(t, err)
	} else {
		wantStorage(t, err, "is not the root key")
	}
}

func TestRotateUnderARunningServer(t *testing.T) {
	s, config, backup := backedUp(t)
	config.KeyFile = filepath.Join(t.TempDir(), "link")
	file := filepath.Join(config.DataDir, "root.key")
	check(t, os.Symlink(file, config.KeyFile))
	check(t, os.Chmod(file, 0o440))
	kept := must(RotateKey(t.Context(), config))
	if mode := must(os.Stat(file)).Mode(); mode != 0o440 {
		t.Errorf("the new key has mode %o, want the old one's", mode)
	}
	check(t, errors.Join(putNoise(t, s, 100), s.RaiseEpoch(t.Context(), s.Epoch()), s.Close()))
	wantKey(t, config, file, true)
	wantKey(t, config, kept, false)
	wantSound(t, Config{KeyFile: kept}, backup)
	wantNoise(t, open(t, config), 0, 100)
}

func TestRotateInSteps(t *testing.T) {
	_, config := onDisk(t)
	next := filepath.Join(t.TempDir(), "next.key")
	for range 2 {
		check(t, AddKey(t.Context(), config, next))
	}
	wantKey(t, config, config.KeyPath(), true)
	wantKey(t, config, next, true)
	if dropped := must(DropOtherKeys(t.Context(), Config{DataDir: config.DataDir, KeyFile: next})); dropped != 1 {
		t.Errorf("%d keys were dropped, want 1", dropped)
	}
	wantKey(t, config, config.KeyPath(), false)
	wantKey(t, config, next, true)
}

// interrupted runs something around the replacement of a key.
type interrupted struct {
	keyHolder
	before, after func()
}

func (i interrupted) Replace(ctx context.Context, old, text []byte, suffix string) (string, error) {
	i.before()
	defer i.after()
	return i.keyHolder.Replace(ctx, old, text, suffix)
}

func TestKeyInPlaceWorksAtEveryStep(t *testing.T) {
	_, config := onDisk(t)
	works := func() { wantKey(t, config, config.KeyPath(), true) }
	rival := func() { must(RotateKey(t.Context(), config)) }
	for name, test := range map[string]func(crash func()) interrupted{
		"crash before the last step": func(crash func()) interrupted { return interrupted{before: works, after: crash} },
		"rival before the new key":   func(func()) interrupted { return interrupted{before: rival, after: works} },
		"rival after the new key":    func(func()) interrupted { return interrupted{before: works, after: rival} },
	} {
		ctx, crash := context.WithCancel(t.Context())
		holder := test(crash)
		holder.keyHolder = keyFile(config.KeyPath())
		err := withHeader(ctx, config, func(s *Store, old *rootKey) error {
			_, err := s.rotate(ctx, holder, old)
			return err
		})
		if works(); err == nil {
			t.Errorf("%s: the rotation claims to have finished", name)
		}
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { _, _ = RotateKey(t.Context(), config) })
	}
	group.Wait()
	must(DropOtherKeys(t.Context(), config))
	works()
	for _, old := range must(filepath.Glob(config.KeyPath() + ".until-*")) {
		wantKey(t, config, old, false)
	}
}
