// Package parallel runs work side by side, such that a panic fails the work and
// not the process.
package parallel

import (
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Panic is wrapped, in a problem.Internal, by the error of work that panicked.
type Panic struct {
	// Stack is for the log.
	Stack []byte
	value any
}

func (p *Panic) Error() string {
	// A value other than an error could be anything, a Secret included.
	if err, ok := p.value.(error); ok {
		return "panic: " + err.Error()
	}
	return "panic"
}

// Safely calls work, and returns a panic as an error.
func Safely(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = problem.New(problem.Internal, "a fault in Flotilla stopped the work; the log of its executor has details: %w",
				&Panic{Stack: debug.Stack(), value: value})
		}
	}()
	return work()
}

// Each calls work for every item, at most limit at a time, and goes on past
// failures. It returns the errors that were not nil, in the items' order.
func Each[T any](limit int, items []T, work func(T) error) []error {
	errs := make([]error, len(items))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(limit, len(items)) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < len(items); i = int(next.Add(1) - 1) {
				errs[i] = Safely(func() error { return work(items[i]) })
			}
		})
	}
	workers.Wait()
	var failed []error
	for _, err := range errs {
		if err != nil {
			failed = append(failed, err)
		}
	}
	return failed
}

// All is Each for a few different jobs.
func All(jobs ...func() error) []error {
	return Each(len(jobs), jobs, func(job func() error) error { return job() })
}
