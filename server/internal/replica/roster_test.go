package replica_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// shared is a store in memory that stands for one that processes share.
type shared struct {
	t     *testing.T
	store *store.Store
}

func newShared(t *testing.T) *shared {
	s, err := store.Open(t.Context(), store.Config{Driver: store.Memory})
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return &shared{t, s}
}

func simulate(t *testing.T, test func(*testing.T, *shared)) {
	synctest.Test(t, func(t *testing.T) { test(t, newShared(t)) })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *shared) try(place string, linked bool) (*replica.Roster, error) {
	r, err := replica.Join(s.t.Context(), s.store, replica.Options{Shared: true, Linked: linked, Place: place, Log: hclog.NewNullLogger()})
	if err == nil {
		s.t.Cleanup(r.Leave)
	}
	return r, err
}

func (s *shared) join(place string, linked bool, takes time.Duration) *replica.Roster {
	s.t.Helper()
	began := time.Now()
	r, err := s.try(place, linked)
	check(s.t, err)
	if took := time.Since(began); took > takes || took < takes-replica.Interval {
		s.t.Errorf("joining took %s, want %s", took, takes)
	}
	return r
}

// pose writes the record of a server whose clock is off, as if it had renewed it.
func (s *shared) pose(place string, linked bool, clock time.Duration) {
	table := store.NewTable[*storev1.Presence](s.store, "presence", nil)
	presence := &storev1.Presence{Place: place, Linked: linked, Alive: timestamppb.New(time.Now().Add(clock))}
	entry, err := table.Get(s.t.Context(), place)
	if entry.Value = presence; err == nil {
		_, err = table.Swap(s.t.Context(), entry)
	} else {
		_, err = table.Create(s.t.Context(), place, presence)
	}
	check(s.t, err)
}

func TestNobodyWaitsForAServerOfFormat1(t *testing.T) {
	simulate(t, func(t *testing.T, s *shared) {
		_, err := store.NewTable[*storev1.Presence](s.store, "presence", nil).Create(t.Context(), "server", &storev1.Presence{Alive: timestamppb.Now()})
		check(t, err)
		s.join("a", false, 0)
	})
}

func TestASecondServerIsRefusedUnlessBothAreLinked(t *testing.T) {
	for _, linked := range [][2]bool{{false, false}, {true, false}, {false, true}} {
		simulate(t, func(t *testing.T, s *shared) {
			first := s.join("a", linked[0], 0)
			if _, err := s.try("b", linked[1]); err == nil || !strings.Contains(err.Error(), "the server at a is using this store") {
				t.Errorf("%v: the second got %v", linked, err)
			}
			time.Sleep(time.Minute)
			check(t, first.Context().Err())
			first.Leave()
			s.join("b", linked[1], 0)
		})
	}
}

func TestACrashedServerIsWaitedForOnlyFromAnotherPlace(t *testing.T) {
	simulate(t, func(_ *testing.T, s *shared) {
		s.pose("a", false, time.Hour)
		s.join("a", false, 0).Leave()
		s.join("b", false, 8*time.Second)
	})
}

func TestOfTwoThatStartTogetherOneStays(t *testing.T) {
	simulate(t, func(t *testing.T, s *shared) {
		outcomes := make(chan error)
		for _, place := range []string{"a", "b"} {
			go func() {
				r, err := s.try(place, false)
				if err == nil {
					time.Sleep(time.Minute)
					err = context.Cause(r.Context())
				}
				outcomes <- err
			}()
		}
		if a, b := <-outcomes, <-outcomes; (a == nil) == (b == nil) {
			t.Errorf("they ended with %v and %v", a, b)
		}
	})
}

func TestPresenceDependsOnNoClock(t *testing.T) {
	simulate(t, func(t *testing.T, s *shared) {
		r := s.join("a", true, 0)
		s.pose("dead", true, time.Hour)
		for range 10 {
			s.pose("slow", true, -time.Hour)
			time.Sleep(replica.Interval)
		}
		if peers, _ := r.Peers(); len(peers) != 1 || peers[0] != "slow" || len(r.Overdue()) > 1 {
			t.Errorf("its peers are %v, and overdue are %v", peers, r.Overdue())
		}
		time.Sleep(time.Minute)
		check(t, r.Forget(t.Context(), "slow"))
		s.pose("slow", true, 0)
		time.Sleep(2 * replica.Interval)
		if !r.Standing("slow").Present {
			t.Error("a server that woke again is still gone")
		}
	})
}
