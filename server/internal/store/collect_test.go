package store

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/server/internal/store/memory"
)

// race is several replicas on one backend. Only one runs at a time, as far as its
// next call of a driver, so a seed decides the whole schedule.
type race struct {
	t       *testing.T
	random  *rand.Rand
	now     time.Time
	records memory.Records
	content memory.Blobs
	data    map[string][]byte
	// hurried has the replicas that count on the grace period just now. Time leaps
	// only while there are none.
	hurried map[*bench]bool
	removed int
}

var errCrash = errors.New("the replica crashed")

func (r *race) replica() *bench {
	b := &bench{Store: &Store{sealer: must(newSealer(noise(0, keySize)))}}
	b.records, b.content, b.blobs = benchRecords{&r.records, b}, benchBlobs{&r.content, b}, must(newBlobs(b.Store))
	b.blobs.now = func() time.Time { return r.now }
	return b
}

// play returns what takes a replica one call further in repeating its work.
func (r *race) play(work func(*bench) error) (step func()) {
	b := r.replica()
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		running := true
		b.at, b.before = 1, func() error {
			b.at++
			if running = running && yield(struct{}{}); !running || r.random.IntN(25) == 0 {
				return errCrash
			}
			return nil
		}
		for running {
			if err := work(b); running && err != nil && !errors.Is(err, errCrash) && !LostRace(err) {
				r.t.Error(err)
			}
			delete(r.hurried, b)
			running = running && yield(struct{}{})
		}
	})
	r.t.Cleanup(stop)
	return func() { next() }
}

// write makes one of a few records refer to one of a few blobs, which it either
// uploads or, as a client that finds the server has its chart, only renews.
func (r *race) write(b *bench) (err error) {
	ctx, n := r.t.Context(), r.random.IntN(6)
	data := noise(n+1, []int{100, 2 * inlineLimit}[n%2])
	sum, slot := digest.Of(data), strconv.Itoa(r.random.IntN(2))
	r.hurried[b], r.data[sum] = true, data
	if r.random.IntN(2) == 0 {
		_, err = b.blobs.Put(ctx, data)
	} else {
		err = b.blobs.Renew(ctx, sum)
	}
	if err != nil {
		return err
	}
	entry, err := notes(b.Store).Get(ctx, slot)
	if entry.Value = wrapperspb.String("needs " + sum); errors.Is(err, ErrNotFound) {
		_, err = notes(b.Store).Create(ctx, slot, entry.Value)
	} else if err == nil {
		_, err = notes(b.Store).Swap(ctx, entry)
	}
	return err
}

// collect may be held up for any time between two calls.
func (r *race) collect(b *bench) error {
	mentioned, err := b.blobs.Mentioned(r.t.Context())
	if err != nil {
		return err
	}
	removed, err := b.blobs.Collect(r.t.Context(), func(sum string) bool { return mentioned[sum] }, grace)
	r.removed += removed
	return err
}

// wantReferenced reads every blob that a record needs, and returns how many there are.
func (r *race) wantReferenced(b *bench) int {
	mentioned := must(b.blobs.Mentioned(r.t.Context()))
	for sum := range mentioned {
		wantBlob(r.t, b.Store, r.data[sum])
	}
	return len(mentioned)
}

func TestCollectorsBesideWritersAndCrashes(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := &race{t: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), data: map[string][]byte{}, hurried: map[*bench]bool{}}
			steps := []func(){r.play(r.write), r.play(r.write), r.play(r.collect), r.play(r.collect), r.play(r.collect)}
			observer := r.replica()
			for range 2000 {
				if r.now = r.now.Add(time.Second); len(r.hurried) == 0 && r.random.IntN(2) == 0 {
					r.now = r.now.Add(time.Duration(r.random.Int64N(int64(2 * abandonedAfter))))
				}
				steps[r.random.IntN(len(steps))]()
				r.wantReferenced(observer)
			}
			if r.removed == 0 {
				t.Fatal("no collector removed anything, so nothing was shown")
			}

			r.now = r.now.Add(2 * abandonedAfter)
			check(t, r.collect(observer))
			records, uploads := must(observer.blobs.table.List(t.Context(), Query{})), 0
			for _, record := range records {
				if record.Value.GetKey() != "" {
					uploads++
				}
			}
			if needed := r.wantReferenced(observer); len(records) != needed || len(observer.uploads(t)) != uploads {
				t.Errorf("%d blobs are needed, yet %d records and the uploads %q are left", needed, len(records), observer.uploads(t))
			}
		})
	}
}
