// Package gate limits how many releases the agent changes at once, and lets
// those changes finish before it stops.
package gate

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/internal/link"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Gate is a module.Cluster whose commands wait their turn. Reads pass freely.
type Gate struct {
	module.Cluster
	slots    *semaphore.Weighted
	draining context.Context
	drain    context.CancelFunc
	commands sync.WaitGroup

	mu sync.Mutex
	// running counts the commands of each release that has a slot.
	running map[types.NamespacedName]int
}

// New returns a Gate before target, for so many releases at once.
func New(target module.Cluster, concurrent int) *Gate {
	g := &Gate{Cluster: target, slots: semaphore.NewWeighted(int64(concurrent)), running: map[types.NamespacedName]int{}}
	g.draining, g.drain = context.WithCancel(context.Background())
	return g
}

// Create implements module.ReleaseModule.
func (g *Gate) Create(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return g.pass(ctx, cmd, events, g.Cluster.Create)
}

// Update implements module.ReleaseModule.
func (g *Gate) Update(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return g.pass(ctx, cmd, events, g.Cluster.Update)
}

// Rollback implements module.ReleaseModule.
func (g *Gate) Rollback(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return g.pass(ctx, cmd, events, g.Cluster.Rollback)
}

// Delete implements module.ReleaseModule.
func (g *Gate) Delete(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return g.pass(ctx, cmd, events, g.Cluster.Delete)
}

// Test implements module.ReleaseModule.
func (g *Gate) Test(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return g.pass(ctx, cmd, events, g.Cluster.Test)
}

// Running returns the number of releases that are being changed.
func (g *Gate) Running() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.running)
}

// Drain refuses the commands that have not begun, and returns a channel that is
// closed once the others have ended.
func (g *Gate) Drain() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.drain()
	idle := make(chan struct{})
	go func() {
		g.commands.Wait()
		close(idle)
	}()
	return idle
}

func (g *Gate) pass(ctx context.Context, cmd *modulev1.Command, events module.Events, verb link.Verb) (*modulev1.Result, error) {
	// Cancelling is brief, and must not wait behind the work of others.
	if cmd.GetCancel() {
		return verb(ctx, cmd, events)
	}
	release := types.NamespacedName{Namespace: cmd.GetRelease().GetNamespace(), Name: cmd.GetRelease().GetName()}
	// A command shares the slot of the one that it joins or replaces.
	if !g.enter(release, false) {
		waiting, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(g.draining, cancel)()
		if g.slots.Acquire(waiting, 1) != nil || !g.enter(release, true) {
			return nil, problem.New(problem.Unavailable, "the agent stopped before it began the command")
		}
	}
	defer g.leave(release)
	return verb(ctx, cmd, events)
}

// enter counts a command in, if its release has a slot or it brings one. A slot
// that is not needed is given back.
func (g *Gate) enter(release types.NamespacedName, withSlot bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	held := g.running[release] > 0
	admitted := held || withSlot && g.draining.Err() == nil
	if withSlot && (held || !admitted) {
		g.slots.Release(1)
	}
	if admitted {
		g.running[release]++
		g.commands.Add(1)
	}
	return admitted
}

func (g *Gate) leave(release types.NamespacedName) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running[release]--; g.running[release] == 0 {
		delete(g.running, release)
		g.slots.Release(1)
	}
	g.commands.Done()
}
