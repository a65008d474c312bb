package chaos

import (
	"context"
	"fmt"
	"sync"
)

// place is where a step can be seen.
type place int

const (
	// toServer is a call of the CLI.
	toServer place = iota
	// toAPI is a request of the agent.
	toAPI
	// inCluster is the run of a hook.
	inCluster
)

// step is a moment in an operation, such as its third write to the journal.
type step struct {
	place place
	name  string
	nth   int
}

func (s step) String() string { return fmt.Sprintf("%s #%d", s.name, s.nth) }

// stop says where an operation is to be held.
type stop struct {
	step
	// answered lets the request through and holds its answer.
	answered bool
}

// verdict is what becomes of a held request.
type verdict int

const (
	// deliver sends it on, unless its sender has gone.
	deliver verdict = iota
	// deliverLate sends it on even then.
	deliverLate
	// deliverTwice gives its sender the second answer.
	deliverTwice
	drop
)

// checkpoint follows one release through one round, and holds it at most once.
type checkpoint struct {
	stop
	// arrived is closed when the stop is reached, opened when verdict is set, and
	// left when the held request has had its answer.
	arrived, opened, left chan struct{}
	verdict               verdict

	mu     sync.Mutex
	passed []step
	counts map[string]int
}

func newCheckpoint(at stop) *checkpoint {
	return &checkpoint{stop: at, arrived: make(chan struct{}), opened: make(chan struct{}), left: make(chan struct{}), counts: map[string]int{}}
}

// reach notes a step, and returns the checkpoint if it is to be held there.
func (c *checkpoint) reach(where place, name string) *checkpoint {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[name]++
	now := step{where, name, c.counts[name]}
	c.passed = append(c.passed, now)
	if now != c.step || closed(c.opened) {
		return nil
	}
	return c
}

// wait holds the caller until the checkpoint is opened.
func (c *checkpoint) wait(ctx context.Context) {
	close(c.arrived)
	select {
	case <-c.opened:
	case <-ctx.Done():
	}
}

// open lets the release go on. The first verdict stands.
func (c *checkpoint) open(v verdict) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !closed(c.opened) {
		c.verdict = v
		close(c.opened)
	}
}

// holdsRequest reports whether a request of the agent was stopped on its way.
func (c *checkpoint) holdsRequest() bool { return c.place == toAPI && !c.answered && closed(c.arrived) }

func (c *checkpoint) steps() []step {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.passed[:len(c.passed):len(c.passed)]
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// checkpoints has the present checkpoint of each release, by its namespace.
type checkpoints struct{ byNamespace sync.Map }

func (cs *checkpoints) set(namespace string, c *checkpoint) { cs.byNamespace.Store(namespace, c) }

// of returns nil for a namespace that is no release's.
func (cs *checkpoints) of(namespace string) *checkpoint {
	stored, _ := cs.byNamespace.Load(namespace)
	c, _ := stored.(*checkpoint)
	return c
}
