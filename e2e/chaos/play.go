package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	pollInterval = 100 * time.Millisecond
	// patience is when waiting ends and an operation counts as stuck. It is well
	// above Bound, which is reported on its own.
	patience = 2 * time.Minute
	// crowdSize is how many upgrades of one release a crowded round starts at once.
	crowdSize = 5
)

// turn is one release's part in a round.
type turn struct {
	*release
	*checkpoint
	verb     verb
	commands []*command
}

func (t *turn) running() bool {
	return slices.ContainsFunc(t.commands, func(c *command) bool { return !closed(c.ended) })
}

// play is a round in progress.
type play struct {
	*rig
	random *rand.Rand
	turns  []*turn
	result *Result
	// mended is when the fault ended.
	mended time.Time
	// struck is given the time of a mishap that the relay was told of.
	struck chan time.Time
	// copied holds the hooks, by namespace, whose creation reached the API server
	// after it had been given up on and done again.
	copied map[string]string
}

// play runs one round. After an error the rig is of no more use.
func (r *rig) play(ctx context.Context, round round, result *Result) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := &play{rig: r, random: round.random(), result: result, copied: map[string]string{}}
	if err := r.awaitOnline(ctx); err != nil {
		return err
	}
	if round.fault.prepare != nil {
		round.fault.prepare(p)
	}
	if err := p.begin(ctx, r.releases[:], round.stops(r.steps), round.crowded); err != nil {
		return err
	}
	if err := until(ctx, p.allHeld); err != nil {
		return err
	}
	p.noteStops()
	if err := round.fault.strike(ctx, p); err != nil {
		return err
	}
	if err := p.finish(ctx); err != nil {
		return err
	}
	return p.check(ctx)
}

// begin starts the next verb of each release.
func (p *play) begin(ctx context.Context, releases []*release, stops [verbCount]stop, crowded bool) error {
	p.turns = nil
	for _, release := range releases {
		t := &turn{release: release, checkpoint: newCheckpoint(stops[release.next]), verb: release.next}
		for len(t.commands) == 0 || crowded && t.verb == upgrade && len(t.commands) < crowdSize {
			c, err := release.command()
			if err != nil {
				return err
			}
			t.commands = append(t.commands, c)
		}
		p.checkpoints.set(release.ref.GetNamespace(), t.checkpoint)
		p.turns = append(p.turns, t)
		for _, c := range t.commands {
			c.start(ctx)
		}
	}
	return nil
}

// advance takes releases through their next verb with nothing in the way.
func (p *play) advance(ctx context.Context, releases []*release) error {
	if err := p.begin(ctx, releases, [verbCount]stop{}, false); err != nil {
		return err
	}
	if err := p.awaitEnd(ctx); err != nil {
		return err
	}
	return p.account(ctx)
}

func (p *play) allHeld(context.Context) error {
	for _, t := range p.turns {
		if t.stop != (stop{}) && !closed(t.arrived) && t.running() {
			return fmt.Errorf("%w: %s neither ended nor came to %s", errStuck, t.verb, t.step)
		}
	}
	return nil
}

func (p *play) noteStops() {
	for _, t := range p.turns {
		if closed(t.arrived) {
			p.result.Held = append(p.result.Held, Hold{fmt.Sprint(t.verb, " ", t.step), t.answered})
		}
	}
	p.noteInterrupted()
}

// noteInterrupted counts the commands that the fault is about to strike.
func (p *play) noteInterrupted() {
	p.result.Interrupted = 0
	for _, t := range p.turns {
		if t.running() {
			p.result.Interrupted++
		}
	}
}

// open lets every release go on.
func (p *play) open(v verdict) {
	for _, t := range p.turns {
		t.open(v)
	}
}

// mend notes that all parts are back.
func (p *play) mend() { p.mended = time.Now() }

func (p *play) recovered() { p.result.Recovery = max(p.result.Recovery, time.Since(p.mended)) }

// finish lets the operations end, if the fault has not done so already.
func (p *play) finish(ctx context.Context) error {
	if p.turns == nil {
		return nil
	}
	p.open(deliver)
	return p.recover(ctx)
}

// recover waits for the operations to end by themselves, and times that.
func (p *play) recover(ctx context.Context) error {
	if err := p.awaitEnd(ctx); err != nil {
		return err
	}
	p.recovered()
	return p.account(ctx)
}

// rehearse staggers the releases, and then learns the steps from a quiet round.
func (r *rig) rehearse(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := &play{rig: r}
	if err := r.awaitOnline(ctx); err != nil {
		return err
	}
	for i := range slices.Backward(r.releases[:]) {
		if err := p.advance(ctx, r.releases[i:]); err != nil {
			return err
		}
	}
	// The last release has lived once, so its install finds what a life leaves behind.
	if err := p.advance(ctx, r.releases[:]); err != nil {
		return err
	}
	for _, release := range r.releases {
		done := (release.next + verbCount - 1) % verbCount
		r.steps[done] = stable(r.checkpoints.of(release.ref.GetNamespace()).steps())
	}
	return p.check(ctx)
}

// until polls until check passes, or returns its last error after patience.
func until(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for err := error(nil); ; {
		latest := check(ctx)
		if latest == nil || errors.Is(latest, errHookRuns) {
			return latest
		}
		if err == nil || ctx.Err() == nil {
			err = latest
		}
		if sleep(ctx, pollInterval) != nil {
			return err
		}
	}
}

// sleep is for the length of a fault, never for waiting on the product.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
