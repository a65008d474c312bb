package gate_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flotilla-sh/flotilla/agent/internal/gate"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// slow is a module whose commands take a minute.
type slow struct {
	module.Cluster
}

func (slow) Update(context.Context, *modulev1.Command, module.Events) (*modulev1.Result, error) {
	time.Sleep(time.Minute)
	return &modulev1.Result{}, nil
}

const refused = -1

// send sends the commands in order, and returns a function that waits for the
// minute at which each ended.
func send(ctx context.Context, t *testing.T, g *gate.Gate, commands ...*modulev1.Command) func(want ...int) {
	began, ended := time.Now(), make([]int, len(commands))
	var calls sync.WaitGroup
	for i, cmd := range commands {
		calls.Go(func() {
			ended[i] = refused
			if _, err := g.Update(ctx, cmd, nil); !problem.Is(err, problem.Unavailable) {
				ended[i] = int(time.Since(began).Minutes())
			}
		})
		synctest.Wait()
	}
	return func(want ...int) {
		t.Helper()
		if calls.Wait(); !slices.Equal(ended, want) {
			t.Errorf("the commands ended at minutes %v, want %v", ended, want)
		}
	}
}

func on(release string) *modulev1.Command {
	return &modulev1.Command{Release: &flotillav1.ReleaseRef{Namespace: "default", Name: release}}
}

func TestReleasesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, cancelling := gate.New(slow{}, 2), on("f")
		cancelling.Cancel = true
		send(t.Context(), t, g, on("a"), on("b"), on("c"), on("c"), on("d"), on("e"), on("a"), cancelling)(1, 1, 2, 2, 2, 3, 1, 1)
		// No slot was lost or gained.
		send(t.Context(), t, g, on("a"), on("b"), on("c"))(1, 1, 2)
	})
}

func TestWaitingEndsWithItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		send(ctx, t, gate.New(slow{}, 1), on("a"), on("b"))(1, refused)
	})
}

func TestDrainFinishesOnlyWhatHasBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := gate.New(slow{}, 1), time.Now()
		before := send(t.Context(), t, g, on("a"), on("b"))
		idle := g.Drain()
		send(t.Context(), t, g, on("c"))(refused)
		if <-idle; time.Since(began) != time.Minute || g.Running() != 0 {
			t.Errorf("idle after %s, with %d running", time.Since(began), g.Running())
		}
		before(1, refused)
		send(t.Context(), t, g, on("a"))(refused)
	})
}
