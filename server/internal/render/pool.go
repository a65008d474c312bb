package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The defaults of Options.
const (
	DefaultTimeout     = 15 * time.Second
	DefaultMemoryLimit = 1 << 30
)

const (
	// minMemoryLimit leaves room for a few of the runtime's 64 MiB arenas.
	minMemoryLimit = 256 << 20
	// spareWorkers is how far the pool grows while renders are slow or waiting.
	spareWorkers = 12
	// spareLifetime is how long a spare worker may stay idle.
	spareLifetime = 30 * time.Second
)

// Options configure a Pool. A zero field takes its default.
type Options struct {
	// Workers is how many workers are kept warm, and how many renders start at
	// once. The default is one for each core, from 2 to 8.
	Workers int
	// Timeout bounds a render, not counting its waits for a worker, the archive or lookups.
	Timeout time.Duration
	// MemoryLimit bounds what each worker allocates, in bytes.
	MemoryLimit int64
	Logger      hclog.Logger
}

// Pool renders charts in worker processes. It is safe for concurrent use.
type Pool struct {
	options Options
	// life ends with Close, and every worker with it.
	life  context.Context
	close context.CancelFunc
	tasks sync.WaitGroup

	// turns admits as many renders as there are cores to run them. One that is
	// slow or waiting gives up its turn, but keeps its place.
	turns chan struct{}
	// places bounds the workers in use.
	places chan struct{}
	// crowded reaches a render that waits on its cluster, when another needs its place.
	crowded chan struct{}
	// lost wakes the keeper to replace a worker.
	lost chan struct{}

	mu sync.Mutex
	// idle has the most recently used last.
	idle []*process
	busy int
}

// NewPool returns a pool whose workers are starting in the background.
func NewPool(o Options) (*Pool, error) {
	o.Workers = cmp.Or(o.Workers, min(max(runtime.GOMAXPROCS(0), 2), 8))
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.MemoryLimit = cmp.Or(o.MemoryLimit, DefaultMemoryLimit)
	if o.Logger == nil {
		o.Logger = hclog.NewNullLogger()
	}
	switch {
	case IsWorker():
		return nil, errors.New("a render worker must call RunWorker, not NewPool")
	case o.Workers < 0:
		return nil, errors.New("the number of render workers must be positive")
	case o.Timeout < 0:
		return nil, errors.New("--render-timeout must be positive")
	case o.MemoryLimit < minMemoryLimit:
		return nil, fmt.Errorf("--render-memory must be at least %d MiB", minMemoryLimit>>20)
	}
	p := &Pool{
		options: o,
		turns:   make(chan struct{}, o.Workers),
		places:  make(chan struct{}, o.Workers+spareWorkers),
		crowded: make(chan struct{}),
		lost:    make(chan struct{}, 1),
	}
	p.life, p.close = context.WithCancel(context.Background())
	p.tasks.Go(p.keep)
	return p, nil
}

// Close ends the workers. Renders under way fail with problem.Unavailable.
func (p *Pool) Close() {
	p.close()
	p.tasks.Wait()
	p.retire(0, time.Now())
}

// Workers returns how many workers are rendering, and how many wait for work.
func (p *Pool) Workers() (busy, idle int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.busy, len(p.idle)
}

// keep holds the pool at its size.
func (p *Pool) keep() {
	ticker := time.NewTicker(spareLifetime / 2)
	defer ticker.Stop()
	for {
		for p.short() {
			worker, err := p.start()
			if err != nil {
				break
			}
			p.mu.Lock()
			p.idle = slices.Insert(p.idle, 0, worker)
			p.mu.Unlock()
		}
		select {
		case <-p.life.Done():
			return
		case <-p.lost:
		case now := <-ticker.C:
			p.retire(p.options.Workers, now.Add(-spareLifetime))
		}
	}
}

func (p *Pool) short() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.idle)+p.busy < p.options.Workers
}

// retire stops the workers that have been idle since before a time, down to keep.
func (p *Pool) retire(keep int, before time.Time) {
	p.mu.Lock()
	var old []*process
	for len(p.idle) > keep && !p.idle[0].idleSince.After(before) {
		old, p.idle = append(old, p.idle[0]), p.idle[1:]
	}
	p.mu.Unlock()
	for _, worker := range old {
		worker.stop()
	}
}

func (p *Pool) start() (*process, error) {
	worker, err := startProcess(p.life, p.options.MemoryLimit)
	if err == nil {
		return worker, nil
	}
	if p.life.Err() == nil {
		p.options.Logger.Error("cannot start a render worker", "error", err)
	}
	return nil, problem.New(problem.Unavailable, "starting a render worker: %w", err)
}

// take returns a worker, one that has the chart if possible. The caller must
// hold a place, and give the worker back.
func (p *Pool) take(digest string) (*process, error) {
	p.mu.Lock()
	p.busy++
	if len(p.idle) > 0 {
		defer p.mu.Unlock()
		best := len(p.idle) - 1
		for i, worker := range p.idle {
			if slices.Contains(worker.charts, digest) {
				best = i
			}
		}
		worker := p.idle[best]
		p.idle = slices.Delete(p.idle, best, best+1)
		return worker, nil
	}
	p.mu.Unlock()

	worker, err := p.start()
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.busy--
	}
	return worker, err
}

// giveBack keeps a worker for the next render, or has it replaced.
func (p *Pool) giveBack(worker *process, reusable bool) {
	p.mu.Lock()
	p.busy--
	if reusable = reusable && p.life.Err() == nil; reusable {
		worker.idleSince = time.Now()
		p.idle = append(p.idle, worker)
	}
	p.mu.Unlock()
	if reusable {
		return
	}
	worker.stop()
	select {
	case p.lost <- struct{}{}:
	default:
	}
}
