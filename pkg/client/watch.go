package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"github.com/flotilla-sh/flotilla/internal/clock"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// WatchOptions control how an operation is followed. The zero value follows it
// in silence until it ends or the context does.
type WatchOptions struct {
	// OnUpdate is given each update, and returns false to stop following. After
	// a reconnection, events may be missing or repeated.
	OnUpdate func(*flotillav1.OperationUpdate) bool
	// OnDisconnect is told each time that the server is lost, before trying again.
	OnDisconnect func(error)
	// Patience, if set, is how long the server or the operation's cluster may
	// stay out of reach.
	Patience time.Duration
}

// Finished reports whether the operation has reached a final state.
func Finished(operation *flotillav1.Operation) bool {
	return operation.GetState() >= flotillav1.OperationState_OPERATION_STATE_SUCCEEDED
}

// Watch follows an operation, reconnecting as needed, and returns it as it was
// last seen, or nil if it never was. The error is nil if the operation succeeded
// or OnUpdate stopped before its end, the operation's problem if it failed or
// was cancelled, and an *IncompleteError if its outcome is unknown.
func (c *Client) Watch(ctx context.Context, id string, options WatchOptions) (*flotillav1.Operation, error) {
	f := &follower{client: c, options: options}
	return f.run(ctx, func(ctx context.Context) error { return f.watch(ctx, id) })
}

// follower is the state of one Submit or Watch, across connections.
type follower struct {
	client  *Client
	options WatchOptions
	key     string

	// operation is nil until the server has acknowledged it.
	operation *flotillav1.Operation
	// sent is set once a request may have reached the server.
	sent bool
	// lost is why the server is out of reach, and nil while it isn't.
	lost error
	// away runs while the server or the cluster is out of reach.
	away   *time.Timer
	giveUp func()
}

var errPatience = errors.New("out of patience")

// run repeats first until the operation is known, and from then on watches it.
func (f *follower) run(ctx context.Context, first func(context.Context) error) (*flotillav1.Operation, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	f.giveUp = func() { cancel(errPatience) }
	defer f.setAway(false)

	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		var err error
		if f.operation == nil {
			err = first(ctx)
		} else {
			err = f.watch(ctx, f.operation.GetId())
		}
		switch {
		case err == nil:
			return f.operation, outcome(f.operation)
		case !f.sent:
			return nil, err
		case ctx.Err() != nil:
			return f.operation, f.interrupted(ctx)
		// An accepted operation outlives a restart of the database, and so does its watch.
		case problem.Is(err, problem.Unavailable), f.operation != nil && problem.Is(err, problem.Storage):
		case f.operation == nil || problem.Is(err, problem.NotFound):
			return f.operation, err
		default:
			return f.operation, &IncompleteError{IdempotencyKey: f.key, Err: err}
		}

		if f.lost == nil {
			delay = firstRetry
			if f.options.OnDisconnect != nil {
				f.options.OnDisconnect(err)
			}
		}
		f.lost = err
		f.setAway(true)
		if !clock.Sleep(ctx, delay/2+rand.N(delay)) {
			return f.operation, f.interrupted(ctx)
		}
	}
}

func (f *follower) watch(ctx context.Context, id string) error {
	return f.read(ctx, updates(f.client.Operations().WatchOperation, &flotillav1.WatchOperationRequest{Id: id}))
}

// read follows one stream. It returns nil if there is no more to follow.
func (f *follower) read(ctx context.Context, open opener) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	receive, err := open(ctx)
	if err != nil {
		return err
	}
	f.sent = true
	for {
		update, err := receive()
		if errors.Is(err, io.EOF) {
			return problem.New(problem.Unavailable, "the server stopped reporting before the operation ended")
		}
		if err != nil {
			return err
		}
		f.lost = nil
		f.operation = cmp.Or(update.GetOperation(), f.operation)
		f.setAway(f.operation.GetState() == flotillav1.OperationState_OPERATION_STATE_UNKNOWN)
		if f.options.OnUpdate != nil && !f.options.OnUpdate(update) || Finished(f.operation) {
			return nil
		}
	}
}

func (f *follower) setAway(away bool) {
	switch {
	case away && f.away == nil && f.options.Patience > 0:
		f.away = time.AfterFunc(f.options.Patience, f.giveUp)
	case !away && f.away != nil:
		f.away.Stop()
		f.away = nil
	}
}

func (f *follower) interrupted(ctx context.Context) error {
	err := context.Cause(ctx)
	switch {
	case !errors.Is(err, errPatience):
	case f.lost != nil:
		err = problem.New(problem.Unavailable, "gave up after %s: %w", f.options.Patience, f.lost)
	default:
		err = problem.New(problem.ClusterOffline, "cluster %s has been out of reach for %s", f.operation.GetRelease().GetCluster(), f.options.Patience)
	}
	return &IncompleteError{IdempotencyKey: f.key, Err: err}
}

func outcome(operation *flotillav1.Operation) error {
	switch {
	case !Finished(operation) || operation.GetState() == flotillav1.OperationState_OPERATION_STATE_SUCCEEDED:
		return nil
	case operation.GetProblem() == nil:
		return problem.New(problem.Internal, "operation %s did not succeed, and the server gave no reason", operation.GetId())
	default:
		return problem.FromProto(operation.GetProblem())
	}
}
