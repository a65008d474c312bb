package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const grace = 10 * time.Minute

// bench is a store with a clock, and a backend whose calls can be counted,
// preceded by other work, or failed.
type bench struct {
	*Store
	now   time.Time
	calls int
	// before runs ahead of the call numbered at, whose error it becomes.
	at     int
	before func() error
}

func newBench(t *testing.T) *bench {
	b := &bench{Store: inMemory(t), now: time.Now()}
	b.blobs.now = func() time.Time { return b.now }
	b.records, b.content = benchRecords{b.records, b}, benchBlobs{b.content, b}
	return b
}

func intercept[T any](b *bench, call func() (T, error)) (result T, err error) {
	if b.calls++; b.calls == b.at {
		if err := b.before(); err != nil {
			return result, err
		}
	}
	return call()
}

type benchRecords struct {
	driver.Records
	b *bench
}

func (r benchRecords) Get(ctx context.Context, kind, key string) (driver.Record, error) {
	return intercept(r.b, func() (driver.Record, error) { return r.Records.Get(ctx, kind, key) })
}

func (r benchRecords) Create(ctx context.Context, kind string, record driver.Record) (Version, error) {
	return intercept(r.b, func() (Version, error) { return r.Records.Create(ctx, kind, record) })
}

func (r benchRecords) Swap(ctx context.Context, kind string, record driver.Record) (Version, error) {
	return intercept(r.b, func() (Version, error) { return r.Records.Swap(ctx, kind, record) })
}

func (r benchRecords) Delete(ctx context.Context, kind, key string, version Version) error {
	_, err := intercept(r.b, func() (bool, error) { return true, r.Records.Delete(ctx, kind, key, version) })
	return err
}

type benchBlobs struct {
	driver.Blobs
	b *bench
}

func (c benchBlobs) Get(ctx context.Context, key string) ([]byte, error) {
	return intercept(c.b, func() ([]byte, error) { return c.Blobs.Get(ctx, key) })
}

func (c benchBlobs) Put(ctx context.Context, key string, data []byte) error {
	_, err := intercept(c.b, func() (bool, error) { return true, c.Blobs.Put(ctx, key, data) })
	return err
}

func (c benchBlobs) Delete(ctx context.Context, key string) error {
	_, err := intercept(c.b, func() (bool, error) { return true, c.Blobs.Delete(ctx, key) })
	return err
}

func unreferenced(string) bool { return false }

func wantBlob(t *testing.T, s *Store, data []byte) {
	t.Helper()
	if got, err := s.Blobs().Get(t.Context(), digest.Of(data)); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("got %d bytes and %v, want the %d that were put", len(got), err, len(data))
	}
}

func (b *bench) uploads(t *testing.T) []string { return must(b.content.Keys(t.Context(), "", 100)) }

func TestBlobsAreStoredOnceAndCompressed(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	for _, data := range [][]byte{nil, []byte("small"), bytes.Repeat(noise(1, 8<<10), 1000)} {
		for range 2 {
			if got := must(b.blobs.Put(ctx, data)); got != digest.Of(data) {
				t.Errorf("got digest %s", got)
			}
		}
		wantBlob(t, b.Store, data)
	}
	if keys := b.uploads(t); len(keys) != 1 || len(must(b.content.Get(ctx, keys[0]))) > 1<<20 {
		t.Errorf("want one small upload, got %q", keys)
	}
	_, err := b.blobs.Get(ctx, digest.Of([]byte("other")))
	if !errors.Is(err, ErrNotFound) || !errors.Is(b.blobs.Renew(ctx, "nonsense"), ErrNotFound) {
		t.Errorf("a blob that was never put: %v", err)
	}
}

func TestDamagedBlobIsNotMistakenForAbsent(t *testing.T) {
	b, ctx := newBench(t), t.Context()
	sum := must(b.blobs.Put(ctx, noise(1, 1<<16)))
	key := b.uploads(t)[0]
	for want, content := range map[string][]byte{
		"does not decrypt":   b.sealer.seal(contentKind, "elsewhere", nil),
		"has another digest": b.sealer.seal(contentKind, key, b.blobs.encoder.EncodeAll([]byte("other"), nil)),
	} {
		check(t, b.content.Put(ctx, key, content))
		_, err := b.blobs.Get(ctx, sum)
		wantStorage(t, err, want)
	}
	check(t, b.content.Delete(ctx, key))
	_, err := b.blobs.Get(ctx, sum)
	wantStorage(t, err, "content is missing")
}

func TestCollectorKeepsWhatIsWanted(t *testing.T) {
	for _, size := range []int{100, 1 << 16} {
		b, ctx := newBench(t), t.Context()
		referenced, renewed, again, unwanted := noise(1, size), noise(2, size), noise(3, size), noise(4, size)
		for _, data := range [][]byte{referenced, renewed, again, unwanted} {
			must(b.blobs.Put(ctx, data))
		}
		check(t, b.content.Put(ctx, "not-ours", nil))
		b.now = b.now.Add(2 * abandonedAfter)
		check(t, b.blobs.Renew(ctx, digest.Of(renewed)))
		must(b.blobs.Put(ctx, again))
		// This use is too soon to be written down, and still gets its full grace.
		b.now = b.now.Add(renewInterval - time.Second)
		check(t, b.blobs.Renew(ctx, digest.Of(renewed)))
		b.now = b.now.Add(grace)

		if removed := must(b.blobs.Collect(ctx, func(sum string) bool { return sum == digest.Of(referenced) }, grace)); removed != 1 {
			t.Errorf("%d blobs were removed, want 1", removed)
		}
		for _, data := range [][]byte{referenced, renewed, again} {
			wantBlob(t, b.Store, data)
		}
		must(b.content.Get(ctx, "not-ours"))
	}
}

// TestEveryInterleaving lets one party run whole, or the backend fail, before
// each call that the other party makes.
func TestEveryInterleaving(t *testing.T) {
	broken := errors.New("backend down")
	for _, size := range []int{100, 1 << 16} {
		data := noise(1, size)
		steps := map[string]func(*bench) (kept bool, err error){
			"put": func(b *bench) (bool, error) {
				_, err := b.blobs.Put(t.Context(), data)
				return err == nil, err
			},
			"renew": func(b *bench) (bool, error) {
				err := b.blobs.Renew(t.Context(), digest.Of(data))
				return err == nil, err
			},
			"get": func(b *bench) (bool, error) {
				_, err := b.blobs.Get(t.Context(), digest.Of(data))
				return false, err
			},
			"collect": func(b *bench) (bool, error) {
				_, err := b.blobs.Collect(t.Context(), unreferenced, grace)
				return false, err
			},
		}
		for outer, first := range steps {
			for _, inner := range []string{"put", "renew", "collect", "failure"} {
				for _, stored := range []bool{false, true} {
					t.Run(fmt.Sprintf("%s during %s, size %d, stored %v", inner, outer, size, stored), func(t *testing.T) {
						for at, reached := 1, true; reached; at++ {
							b := newBench(t)
							if stored {
								must(b.blobs.Put(t.Context(), data))
								b.now = b.now.Add(2 * grace)
							}
							promised := false
							run := func(step func(*bench) (bool, error)) {
								kept, err := step(b)
								promised = promised || kept
								if err != nil && !errors.Is(err, ErrNotFound) {
									wantStorage(t, err, broken.Error())
								}
							}
							reached = false
							b.at, b.before = b.calls+at, func() error {
								if reached = true; inner == "failure" {
									return broken
								}
								run(steps[inner])
								return nil
							}
							run(first)
							b.at = 0
							if promised {
								wantBlob(t, b.Store, data)
							}
							b.wantUsableAndThenEmpty(t, data)
						}
					})
				}
			}
		}
	}
}

func (b *bench) wantUsableAndThenEmpty(t *testing.T, data []byte) {
	t.Helper()
	must(b.blobs.Put(t.Context(), data))
	must(b.blobs.Collect(t.Context(), unreferenced, grace))
	wantBlob(t, b.Store, data)
	b.now = b.now.Add(2 * abandonedAfter)
	must(b.blobs.Collect(t.Context(), unreferenced, grace))
	if records := must(b.blobs.table.List(t.Context(), Query{})); len(records)+len(b.uploads(t)) > 0 {
		t.Fatalf("%d records and the uploads %q are left", len(records), b.uploads(t))
	}
}

func TestUploadingAgainRepairsALostBlob(t *testing.T) {
	b, ctx, data := newBench(t), t.Context(), noise(1, 1<<16)
	sum := must(b.blobs.Put(ctx, data))
	check(t, b.content.Delete(ctx, b.uploads(t)[0]))
	_, err := b.blobs.Get(ctx, sum)
	wantStorage(t, err, "content is missing")
	if err := b.blobs.Renew(ctx, sum); !errors.Is(err, ErrNotFound) {
		t.Fatalf("a client would not be asked for the content: %v", err)
	}
	must(b.blobs.Put(ctx, data))
	wantBlob(t, b.Store, data)
}
