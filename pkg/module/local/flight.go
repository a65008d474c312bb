package local

import (
	"context"
	"sync"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// work makes one attempt at a command.
type work func(context.Context, *modulev1.Command, module.Events) (*modulev1.Result, error)

// flights lets one attempt at a time work on each release in this process. The
// journal does the same between processes, but can't wait for the loser to stop.
type flights struct {
	mu     sync.Mutex
	newest map[types.NamespacedName]*flight
}

// flight is an attempt and the calls that wait for it. The last of them to leave
// stops it, and waits until it has stopped.
type flight struct {
	cmd  *modulev1.Command
	ctx  context.Context
	stop context.CancelCauseFunc

	// mu is held while events are delivered.
	mu      sync.Mutex
	callers map[*module.Events]struct{}
	// shared is set if a second caller joined.
	shared bool

	// done is closed once result and err are set.
	done   chan struct{}
	result *modulev1.Result
	err    error
}

func (fs *flights) fly(ctx context.Context, cmd *modulev1.Command, events module.Events, run work) (*modulev1.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, problem.New(problem.Unavailable, "the command was not begun: %w", err)
	}
	f, err := fs.board(ctx, cmd, &events, run)
	if err != nil {
		return nil, err
	}
	select {
	case <-f.done:
	case <-ctx.Done():
		interrupted := problem.New(problem.Unavailable, "the command was interrupted: %w", ctx.Err())
		if !f.leave(&events, interrupted) {
			return nil, interrupted
		}
		<-f.done
	}
	if f.err != nil {
		return nil, f.err
	}
	if f.shared {
		return proto.CloneOf(f.result), nil
	}
	return f.result, nil
}

// board joins the release's flight, or starts one that takes its place.
func (fs *flights) board(ctx context.Context, cmd *modulev1.Command, events *module.Events, run work) (*flight, error) {
	key := types.NamespacedName{Namespace: cmd.GetRelease().GetNamespace(), Name: cmd.GetRelease().GetName()}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	previous := fs.newest[key]
	if previous != nil {
		if err := journal.Admit(cmd, previous.cmd.GetFence(), previous.cmd.GetId()); err != nil {
			return nil, err
		}
		if previous.join(cmd, events) {
			return previous, nil
		}
		previous.stop(journal.Displaced(previous.cmd, cmd.GetFence(), cmd.GetId()))
	}

	f := &flight{cmd: cmd, callers: map[*module.Events]struct{}{events: {}}, done: make(chan struct{})}
	f.ctx, f.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if fs.newest == nil {
		fs.newest = map[types.NamespacedName]*flight{}
	}
	fs.newest[key] = f
	go func() {
		if previous != nil {
			<-previous.done
		}
		f.run(run)
		fs.mu.Lock()
		defer fs.mu.Unlock()
		if fs.newest[key] == f {
			delete(fs.newest, key)
		}
		close(f.done)
	}()
	return f, nil
}

func (f *flight) run(run work) {
	defer f.stop(nil)
	f.err = parallel.Safely(func() (err error) {
		f.result, err = run(f.ctx, f.cmd, f.send)
		return err
	})
	if f.err != nil && f.ctx.Err() != nil && !problem.Is(f.err, problem.Superseded) {
		f.err = context.Cause(f.ctx)
	}
}

// join adds a caller if its command asks for nothing but what is being done.
func (f *flight) join(cmd *modulev1.Command, events *module.Events) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil || module.CompareFences(cmd.GetFence(), f.cmd.GetFence()) != 0 || cmd.GetCancel() && !f.cmd.GetCancel() {
		return false
	}
	f.callers[events], f.shared = struct{}{}, true
	return true
}

// leave removes a caller, and reports whether that stopped the flight.
func (f *flight) leave(events *module.Events, cause error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.callers, events)
	if len(f.callers) > 0 {
		return false
	}
	f.stop(cause)
	return true
}

func (f *flight) send(event *flotillav1.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for events := range f.callers {
		if *events != nil {
			(*events)(event)
		}
	}
}
