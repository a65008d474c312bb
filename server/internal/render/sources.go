package render

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Time spent in lookups is not render time, so they need limits of their own.
const (
	maxLookups     = 2000
	maxLookupBytes = 128 << 20
)

const (
	// patience is how long a render waits for an answer before it makes way for others.
	patience = 20 * time.Millisecond
	// maxDisplacements ends the restarts of a chart that never asks the same twice.
	maxDisplacements = 32
)

// errDisplaced means that a render gave its worker to another while it waited
// for an answer. It starts again once that has come.
var errDisplaced = errors.New("the render made way for another")

// sources answers a render's questions, and remembers the answers: charts repeat
// their lookups, and a render that starts again repeats them all.
type sources struct {
	archive func(context.Context) ([]byte, error)
	lookup  chart.Lookup

	answers       map[question]*answer
	latest        *answer
	lookups       int
	lookupBytes   int
	displacements int
	calls         sync.WaitGroup
}

type question struct {
	archive                           bool
	apiVersion, kind, namespace, name string
}

type answer struct {
	ready   chan struct{}
	data    []byte
	err     error
	counted bool
}

// answer returns what r asks for. If that takes a while it calls endTurn, and a
// signal on crowded then makes it return errDisplaced.
func (s *sources) answer(ctx context.Context, r *report, endTurn func(), crowded <-chan struct{}) ([]byte, error) {
	if r.Lookup != nil && s.lookup == nil {
		return nil, nil
	}
	a, err := s.ask(ctx, r)
	if err != nil {
		return nil, err
	}
	s.latest = a
	select {
	case <-a.ready:
	case <-time.After(patience):
		endTurn()
		if s.displacements == maxDisplacements {
			crowded = nil
		}
		select {
		case <-a.ready:
		case <-crowded:
			s.displacements++
			return nil, errDisplaced
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if r.Lookup != nil && !a.counted {
		a.counted = true
		if s.lookupBytes += len(a.data); s.lookupBytes > maxLookupBytes {
			return nil, problem.New(problem.Limit, "the results of the chart's lookups are over the limit of %d MiB", maxLookupBytes>>20)
		}
	}
	return a.data, a.err
}

// ask starts the call for a question, unless it has been asked before.
func (s *sources) ask(ctx context.Context, r *report) (*answer, error) {
	q := question{r.NeedArchive, r.Lookup.GetApiVersion(), r.Lookup.GetKind(), r.Lookup.GetNamespace(), r.Lookup.GetName()}
	if a, ok := s.answers[q]; ok {
		return a, nil
	}
	if r.Lookup != nil {
		if s.lookups++; s.lookups > maxLookups {
			return nil, problem.New(problem.Limit, "the chart is over the limit of %d different lookups", maxLookups)
		}
	}
	if s.answers == nil {
		s.answers = map[question]*answer{}
	}
	a := &answer{ready: make(chan struct{})}
	s.answers[q] = a
	s.calls.Go(func() {
		defer close(a.ready)
		// The caller's own guard doesn't reach this goroutine.
		defer func() {
			if cause := recover(); cause != nil {
				a.err = problem.New(problem.Internal, "panic: %v", cause)
			}
		}()
		if r.NeedArchive {
			a.data, a.err = s.archive(ctx)
			return
		}
		result, err := s.lookup(ctx, r.Lookup)
		a.data, a.err = result.GetJson(), err
	})
	return a, nil
}

// await waits for the answer that a displaced render left behind.
func (s *sources) await(ctx context.Context) {
	select {
	case <-s.latest.ready:
	case <-ctx.Done():
	}
}
