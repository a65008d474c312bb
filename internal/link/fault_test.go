package link

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// detection is the longest that a dead link may go unnoticed.
const detection = 15 * time.Second

func lose([]byte) [][]byte { return nil }

// unreliable loses, repeats or holds back one frame in so many.
func unreliable(random *rand.Rand, oneIn int) fault {
	var held [][]byte
	return func(frame []byte) [][]byte {
		switch random.IntN(3 * oneIn) {
		case 0:
			return nil
		case 1:
			return [][]byte{frame, frame}
		case 2:
			held = append(held, frame)
			return nil
		}
		arriving := append([][]byte{frame}, held...)
		held = nil
		return arriving
	}
}

func TestRepeatedFramesChangeNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		r := newRig(t, fake{update: func(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
			runs.Add(1)
			return digests(ctx, cmd, events)
		}})
		for _, w := range []*wire{&r.up, &r.down} {
			var history [][]byte
			w.set(func(frame []byte) [][]byte {
				history = append(history, frame)
				return history
			})
		}
		check(t, r.roundTrip(t, command(1, 10, chunkSize)))
		check(t, r.roundTrip(t, command(2, 1, 1)))
		if runs.Load() != 2 {
			t.Errorf("two commands ran %d times", runs.Load())
		}
	})
}

// Whatever happens to frames, a call is exact or fails as unavailable, in time.
func TestLostRepeatedAndLateFrames(t *testing.T) {
	var succeeded, failed atomic.Int32
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, fake{update: digests})
			r.down.set(unreliable(rand.New(rand.NewPCG(seed, 1)), 20))
			r.up.set(unreliable(rand.New(rand.NewPCG(seed, 2)), 20))
			began := time.Now()
			var calls sync.WaitGroup
			for i := range 4 {
				calls.Go(func() {
					if err := r.roundTrip(t, command(byte(i%3), 3, i*chunkSize/2)); err == nil {
						succeeded.Add(1)
					} else {
						failed.Add(1)
						wantReason(t, err, problem.Unavailable)
					}
				})
			}
			calls.Wait()
			if took := time.Since(began); took > detection {
				t.Errorf("seed %d: the calls took %s", seed, took)
			}
		})
	}
	if succeeded.Load() == 0 || failed.Load() == 0 {
		t.Errorf("%d calls succeeded and %d failed: the faults prove nothing", succeeded.Load(), failed.Load())
	}
}

func TestHalfOpenLinkEndsBothSides(t *testing.T) {
	for _, cut := range []string{"up", "down", "both"} {
		t.Run(cut, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, fake{update: untilCancelled})
				failed := make(chan error, 1)
				go func() { failed <- r.roundTrip(t, command(1, 0, 0)) }()
				time.Sleep(time.Hour)
				check(t, r.server.Err())

				if cut != "up" {
					r.down.set(lose)
				}
				if cut != "down" {
					r.up.set(lose)
				}
				time.Sleep(detection)
				synctest.Wait()
				wantReason(t, r.server.Err(), problem.Unavailable)
				wantReason(t, r.agent.Err(), problem.Unavailable)
				wantReason(t, <-failed, problem.Unavailable)
				wantReason(t, r.roundTrip(t, command(1, 0, 0)), problem.Unavailable)
			})
		})
	}
}

func TestStuckCarrierHoldsNoCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake{update: digests})
		synctest.Wait()
		shut := make(chan struct{})
		defer close(shut)
		r.down.set(func([]byte) [][]byte {
			<-shut
			return nil
		})
		wantReason(t, r.roundTrip(t, command(1, 1, 4*window)), problem.Unavailable)
		r.server.Close(nil)
	})
}

func TestSenderStaysWithinTheWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake{update: digests})
		r.up.set(lose)
		wantReason(t, r.roundTrip(t, command(1, 1, 4*window)), problem.Unavailable)
		if sent := r.down.bytes.Load(); sent > window+2*chunkSize {
			t.Errorf("%d bytes left with none counted", sent)
		}
	})
}

func TestPeerLearnsWhyTheSessionEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fake{})
		r.server.Close(problem.New(problem.Unauthenticated, "removed"))
		wantReason(t, r.agent.Err(), problem.Unauthenticated)
		// To a caller it is still only a link that broke.
		wantReason(t, r.roundTrip(t, command(1, 0, 0)), problem.Unavailable)
	})
}
