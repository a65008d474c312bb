package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flotilla-sh/flotilla/e2e/internal/meter"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// sample is one timed piece of work.
type sample struct {
	took time.Duration
	// own is the CPU time of the tool with its daemons, and planes that of etcd and the API servers.
	own, planes time.Duration
	requests    int
	// carried is the bytes that crossed the delayed link.
	carried int64
}

// runner runs one of a tool's commands. Several may run at once.
type runner func(args ...string) (stdout string, err error)

// trial is work to be timed, and the check that it was done.
type trial struct {
	work   func(runner) error
	verify func() error
}

func command(args []string, verify func() error) trial {
	return trial{verify: verify, work: func(run runner) error {
		_, err := run(args...)
		return err
	}}
}

func (t tool) time(ctx context.Context, tr trial, planes ...*plane) (s sample, err error) {
	settle(ctx, planes...)
	marks := make([]testbed.AuditMark, len(planes))
	for i, p := range planes {
		if marks[i], err = p.Mark(); err != nil {
			return s, err
		}
	}
	var commands atomic.Int64
	before, start := t.meters(planes), time.Now()
	err = tr.work(func(args ...string) (string, error) {
		var stdout, stderr strings.Builder
		cmd := t.Command(ctx, args...)
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		if err := cmd.Run(); err != nil {
			return "", fmt.Errorf("%s %s: %w\n%.4000s", filepath.Base(t.Path), strings.Join(args, " "), err, &stderr)
		}
		commands.Add(int64(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()))
		return stdout.String(), nil
	})
	s.took = time.Since(start)
	if err != nil {
		return s, err
	}
	after := t.meters(planes)
	s.own, s.planes, s.carried = time.Duration(commands.Load())+after.own-before.own, after.planes-before.planes, after.carried-before.carried
	if err := tr.verify(); err != nil {
		return s, fmt.Errorf("%s did not do its work: %w", filepath.Base(t.Path), err)
	}
	// By now the Events that follow an operation are in too.
	for i, p := range planes {
		requests, err := p.Requests(marks[i], "")
		if err != nil {
			return s, err
		}
		s.requests += len(slices.DeleteFunc(requests, func(r testbed.Request) bool { return !t.made(r) }))
	}
	return s, nil
}

// meters returns the running totals that a sample is the difference of.
func (t tool) meters(planes []*plane) (s sample) {
	if t.daemons != nil {
		s.own = meter.CPU(t.daemons()...)
	}
	for _, p := range planes {
		s.planes += meter.CPU(p.PIDs()...)
	}
	if t.link != nil {
		s.carried = t.link.Carried()
	}
	return s
}

// series is the samples of one tool at one piece of work.
type series []sample

func (s series) median(of func(sample) float64) float64 {
	values := make([]float64, len(s))
	for i := range s {
		values[i] = of(s[i])
	}
	return median(values)
}

func (s series) seconds() float64 {
	return s.median(func(s sample) float64 { return s.took.Seconds() })
}

func (s series) requests() float64 {
	return s.median(func(s sample) float64 { return float64(s.requests) })
}
