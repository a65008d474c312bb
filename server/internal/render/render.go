package render

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// turnLength is how long a render may keep others from starting.
const turnLength = 500 * time.Millisecond

// errDied means that a worker ended for no reason that lies with the chart.
var errDied = errors.New("the render worker died")

// Render does what chart.Load and Bundle.Render do, in a worker. It calls archive
// only if the worker lacks the chart with the digest in.Chart.Digest, and lookup
// once for each distinct request. Output.CRDFiles is left empty.
//
// A chart that exceeds the pool's time or memory is refused with problem.Limit.
func (p *Pool) Render(ctx context.Context, in chart.Input, archive func(context.Context) ([]byte, error), lookup chart.Lookup) (_ *chart.Output, err error) {
	ctx, end := tracing.Phase(ctx, "render")
	defer func() { end(err) }()
	ctx, cancel := context.WithCancel(ctx)
	defer context.AfterFunc(p.life, cancel)()
	j := &job{pool: p, in: in, sources: sources{archive: archive, lookup: lookup}}
	defer j.sources.calls.Wait()
	defer cancel()

	for deaths := 0; ; {
		out, err := j.attempt(ctx)
		switch {
		case err == nil:
			return out, nil
		case p.life.Err() != nil:
			return nil, problem.New(problem.Unavailable, "the server is shutting down")
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, errDisplaced):
			j.sources.await(ctx)
		case errors.Is(err, errDied):
			// Every warm worker may have been killed while it was idle.
			if deaths++; deaths > p.options.Workers {
				return nil, problem.New(problem.Limit, "%w, %d times; if the machine ran out of memory, its limit is below --render-memory", err, deaths)
			}
		default:
			return nil, err
		}
	}
}

// job is one call of Render, which may take several attempts.
type job struct {
	pool    *Pool
	in      chart.Input
	sources sources
}

func (j *job) attempt(ctx context.Context) (*chart.Output, error) {
	p := j.pool
	select {
	case p.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	endTurn := sync.OnceFunc(func() { <-p.turns })
	defer endTurn()
	if err := p.findPlace(ctx); err != nil {
		return nil, err
	}
	defer func() { <-p.places }()
	worker, err := p.take(j.in.Chart.GetDigest())
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(turnLength, endTurn).Stop()

	spare := context.AfterFunc(ctx, worker.kill)
	last, err := j.converse(ctx, worker, endTurn)
	if last != nil {
		worker.charts = last.Charts
	}
	p.giveBack(worker, spare() && last != nil && !last.Bloated)
	if err != nil {
		return nil, err
	}
	return last.Output, problem.FromProto(last.Problem)
}

// findPlace waits for a place, and meanwhile asks a render that only waits for
// its cluster to leave.
func (p *Pool) findPlace(ctx context.Context) error {
	select {
	case p.places <- struct{}{}:
		return nil
	default:
	}
	for crowded := p.crowded; ; {
		select {
		case p.places <- struct{}{}:
			return nil
		case crowded <- struct{}{}:
			crowded = nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// converse answers a worker's questions until it is idle again, and returns its
// last report. Without one the worker is of no further use.
func (j *job) converse(ctx context.Context, worker *process, endTurn func()) (*report, error) {
	left := j.pool.options.Timeout
	var answerErr error
	for next := (&order{Render: &j.in}); ; {
		started := time.Now()
		deadline := time.AfterFunc(left, worker.kill)
		r, err := worker.exchange(next)
		if !deadline.Stop() {
			return nil, problem.New(problem.Limit, "rendering the chart took longer than the time limit of %s (the server's --render-timeout): look for a template that loops",
				j.pool.options.Timeout)
		}
		if err != nil {
			return nil, j.causeOfDeath(ctx, worker)
		}
		left -= time.Since(started)
		if !r.isQuestion() {
			if errors.Is(answerErr, errDisplaced) {
				return r, answerErr
			}
			return r, nil
		}
		next = &order{}
		next.Answer, answerErr = j.sources.answer(ctx, r, endTurn, j.pool.crowded)
		next.Problem = problem.ToProto(answerErr)
	}
}

// causeOfDeath reads the runtime's last words, the only account of a fatal error.
func (j *job) causeOfDeath(ctx context.Context, worker *process) error {
	worker.stop()
	said := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(worker.stderr.text, []byte(phrase)) })
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case said("stack overflow"):
		return problem.New(problem.Limit, "rendering the chart went past the recursion limit of %d MiB of stack: look for a template, tpl or value that refers to itself", maxStack>>20)
	case said("out of memory", "cannot allocate memory", "pthread_create failed"):
		return problem.New(problem.Limit, "rendering the chart needed more than the memory limit of %d MiB (the server's --render-memory): look for a template that swells",
			j.pool.options.MemoryLimit>>20)
	}
	j.pool.options.Logger.Warn("a render worker died", "state", worker.cmd.ProcessState.String(), "output", string(worker.stderr.text))
	if said("panic: ", "fatal error: ") {
		return problem.New(problem.Internal, "rendering the chart crashed its worker: the server's log has the details")
	}
	return problem.New(problem.Unavailable, "%w (%s)", errDied, worker.cmd.ProcessState)
}
