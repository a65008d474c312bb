// Package retry paces the agent's attempts, which never run out.
package retry

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/flotilla-sh/flotilla/internal/clock"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Backoff doubles a pause from Min to Max. Each user takes a copy.
type Backoff struct {
	Min, Max time.Duration
	last     time.Duration
}

// Next returns the next pause, less up to half, so that the agents of a server
// that restarts don't all call at once.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, b.Min), b.Max)
	return b.last - rand.N(b.last/2+1)
}

// Reset goes back to the shortest pause.
func (b *Backoff) Reset() { b.last = 0 }

// Do calls try until it succeeds, ctx ends, or it fails with problem.Invalid or
// problem.Unauthenticated, which no repetition mends.
func (b Backoff) Do(ctx context.Context, log hclog.Logger, what string, try func() error) error {
	for {
		err := try()
		if err == nil || ctx.Err() != nil || problem.Is(err, problem.Invalid) || problem.Is(err, problem.Unauthenticated) {
			return err
		}
		pause := b.Next()
		log.Warn("could not "+what, "error", err, "retry_in", pause.Round(time.Millisecond))
		if !clock.Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// UnlessEnded returns err, or nil if it is only that of being told to stop.
func UnlessEnded(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}
