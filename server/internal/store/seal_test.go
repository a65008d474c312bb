package store

import (
	"bytes"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

func TestSealedValueOpensOnlyUnchangedAndInPlace(t *testing.T) {
	s, plain := must(newSealer(newKey())), []byte("plain")
	sealed := s.seal("ab", "c", plain)
	if got := must(s.open("ab", "c", sealed)); !bytes.Equal(got, plain) {
		t.Errorf("got %q", got)
	}
	if bytes.Equal(sealed, s.seal("ab", "c", plain)) {
		t.Error("a nonce was used twice")
	}
	refuse := func(what string, s *sealer, kind, key string, sealed []byte) {
		t.Helper()
		if _, err := s.open(kind, key, sealed); err == nil {
			t.Errorf("it opens with %s", what)
		}
	}
	refuse("another data key", must(newSealer(newKey())), "ab", "c", sealed)
	refuse("another kind", s, "xy", "c", sealed)
	refuse("another key", s, "ab", "d", sealed)
	refuse("the same letters", s, "a", "bc", sealed)
	for i := range sealed {
		flipped := bytes.Clone(sealed)
		flipped[i] ^= 1
		refuse("a flipped bit", s, "ab", "c", flipped)
		refuse("its end cut off", s, "ab", "c", sealed[:i])
	}
}

func FuzzSeal(f *testing.F) {
	s := must(newSealer(make([]byte, keySize)))
	f.Add("kind", "key", []byte{sealVersion})
	f.Add("", "", append([]byte{sealVersion}, make([]byte, 64)...))
	f.Fuzz(func(t *testing.T, kind, key string, data []byte) {
		if _, err := s.open(kind, key, data); err == nil {
			t.Error("bytes that were never sealed open")
		}
		if got, err := s.open(kind, key, s.seal(kind, key, data)); err != nil || !bytes.Equal(got, data) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func FuzzContentKey(f *testing.F) {
	s := must(newSealer(make([]byte, keySize)))
	f.Add("1-name-random", uint32(1))
	f.Add("--", uint32(0))
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		parseContentKey(text)
		name, now := s.name(text), time.Unix(int64(seconds), 0)
		if got, uploaded, ok := parseContentKey(newContentKey(name, now)); !ok || got != name || !uploaded.Equal(now) {
			t.Errorf("got %q at %v, want %q at %v", got, uploaded, name, now)
		}
	})
}

// FuzzHeader checks that no header but the store's own gets past the root key.
func FuzzHeader(f *testing.F) {
	config := Config{Driver: Memory, KeyFile: f.TempDir() + "/root.key"}
	s := open(f, config)
	id, nameKey := s.ID(), s.sealer.nameKey
	f.Add(must(s.records.Get(f.Context(), headerKind, headerKey)).Value)
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, header []byte) {
		version := must(s.records.Get(t.Context(), headerKind, headerKey)).Version
		must(s.records.Swap(t.Context(), headerKind, driver.Record{Key: headerKey, Version: version, Value: header}))
		if err := s.unlock(t.Context(), config); err != nil {
			wantStorage(t, err, "")
		} else if s.ID() != id || !bytes.Equal(s.sealer.nameKey, nameKey) {
			t.Errorf("it opens as store %q", s.ID())
		}
	})
}
