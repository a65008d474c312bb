package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// roundsPerRig spreads the cost of starting a rig, and still lets lanes end together.
const roundsPerRig = 28

// Options chooses what to run.
type Options struct {
	Seed uint64
	// Short keeps a few rounds of the main faults.
	Short bool
	// Faults, if set, keeps the faults whose names it matches.
	Faults *regexp.Regexp
	// Round, if set, keeps only the round of that number.
	Round int
	// Lanes is how many rigs run at once. Rounds mostly wait, so it may well
	// exceed the number of cores.
	Lanes int
	// FailFast ends the run at the first round that fails.
	FailFast bool
	// Progress is given a line for each round.
	Progress io.Writer
}

type run struct {
	Options
	dir  string
	site *site
	// whole is held by each round for reading, and for writing by one that
	// strikes the site.
	whole sync.RWMutex

	mu     sync.Mutex
	rigs   int
	report Report
}

var errFailFast = errors.New("a round failed")

// Run plays the rounds. A broken promise is in the report, and is no error. The
// logs are kept if there is either.
func Run(ctx context.Context, options Options) (report Report, err error) {
	rounds := slices.DeleteFunc(schedule(options.Seed, options.Short), func(r round) bool {
		return options.Round != 0 && r.number != options.Round || options.Faults != nil && !options.Faults.MatchString(r.fault.name)
	})
	if len(rounds) == 0 || options.Lanes < 1 {
		return report, errors.New("nothing to run: no round matches, or there is no lane")
	}
	r := &run{Options: options, report: Report{Seed: options.Seed}}
	if r.dir, err = os.MkdirTemp("", "flotilla-chaos-"); err != nil {
		return report, err
	}
	defer func() { keepLogs(ctx, options, r.dir, err != nil || len(report.Failed()) > 0) }()
	if r.site, err = startSite(ctx, filepath.Join(r.dir, "cluster")); err != nil {
		return report, err
	}
	defer r.site.stop()

	lanes, playing := errgroup.WithContext(ctx)
	lanes.SetLimit(options.Lanes)
	for _, batch := range batches(rounds, min(roundsPerRig, max(len(rounds)/2, 1))) {
		lanes.Go(func() (err error) {
			for len(batch) > 0 && err == nil {
				batch, err = r.playOnNewRig(playing, batch)
			}
			return err
		})
	}
	if err = lanes.Wait(); errors.Is(err, errFailFast) {
		err = nil
	}
	return r.report, cmp.Or(context.Cause(ctx), err)
}

// keepLogs removes a run's directory unless the run failed by itself.
func keepLogs(ctx context.Context, options Options, dir string, failed bool) {
	if failed && ctx.Err() == nil {
		fmt.Fprintln(options.Progress, "The logs are in", dir)
	} else {
		_ = os.RemoveAll(dir)
	}
}

// playOnNewRig plays rounds until one fails, and returns those that are left.
func (r *run) playOnNewRig(ctx context.Context, rounds []round) ([]round, error) {
	r.mu.Lock()
	r.rigs++
	name := fmt.Sprint("rig-", r.rigs)
	r.mu.Unlock()
	rig := &rig{setup: rounds[0].setup, site: r.site, name: name, dir: filepath.Join(r.dir, name)}
	defer rig.stop()
	if err := r.holding(false, func() error { return rig.start(ctx) }); err != nil {
		return nil, fmt.Errorf("start %s, before any fault: %w", name, err)
	}

	for i, round := range rounds {
		result := Result{Round: round.number, Fault: round.fault.name, Carrier: round.carrier, Defaults: round.defaults, Crowded: round.crowded, Rig: name}
		result.Err = r.holding(round.fault.alone, func() error { return rig.play(ctx, round, &result) })
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		r.record(result, rig)
		switch {
		case result.Err != nil && r.FailFast:
			return nil, errFailFast
		case result.Err != nil:
			return rounds[i+1:], nil
		}
	}
	return nil, nil
}

func (r *run) holding(alone bool, work func() error) error {
	lock := r.whole.RLocker()
	if alone {
		lock = &r.whole
	}
	lock.Lock()
	defer lock.Unlock()
	return work()
}

func (r *run) record(result Result, rig *rig) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Results = append(r.report.Results, result)
	for v, steps := range rig.steps {
		for _, s := range steps {
			r.report.noteStep(fmt.Sprint(verb(v), " ", s))
		}
	}
	fmt.Fprintln(r.Progress, result)
}
