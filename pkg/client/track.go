package client

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/flotilla-sh/flotilla/internal/clock"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// RolloutOptions control how a rollout is followed. The zero value follows it
// in silence until it is at rest or the context ends.
type RolloutOptions struct {
	// OnUpdate is given the rollout, and again when it may have changed. It
	// returns false to stop following.
	OnUpdate func(*flotillav1.Rollout) bool
	// OnDisconnect is told each time that the server is lost, before trying again.
	OnDisconnect func(error)
	// Patience, if set, is how long the server may stay out of reach.
	Patience time.Duration
}

// steer tracks a call that has no idempotency key. If its repetition is refused
// for the rollout's state, an earlier attempt may have brought that about, and
// the rollout itself is the answer.
func (c *Client) steer(ctx context.Context, id string, options RolloutOptions, call rolloutCall) (*flotillav1.Rollout, error) {
	attempts := 0
	return c.track(ctx, options, "", func(ctx context.Context, with ...grpc.CallOption) (*flotillav1.Rollout, error) {
		rollout, err := call(ctx, with...)
		if attempts++; attempts > 1 && problem.Is(err, problem.Conflict) {
			return calling(c.Rollouts().GetRollout, &flotillav1.GetRolloutRequest{Id: id})(ctx)
		}
		return rollout, err
	})
}

// tracker is the state of following one rollout, across connections.
type tracker struct {
	client  *Client
	options RolloutOptions
	// rollout is nil until the server has answered.
	rollout *flotillav1.Rollout
	// reached has an address once a request may have got to the server.
	reached peer.Peer
	// lost is since when the server is out of reach, and zero while it isn't.
	lost time.Time
}

// track repeats first until it is answered, and from then on watches its rollout.
func (c *Client) track(ctx context.Context, options RolloutOptions, key string, first rolloutCall) (*flotillav1.Rollout, error) {
	t := &tracker{client: c, options: options}
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		err := t.attempt(ctx, first)
		switch {
		case err == nil || t.reached.Addr == nil:
			return t.rollout, err
		case ctx.Err() != nil:
			return t.rollout, &IncompleteError{IdempotencyKey: key, Err: context.Cause(ctx)}
		case problem.Is(err, problem.Unavailable), t.rollout != nil && problem.Is(err, problem.Storage):
		case t.rollout == nil || problem.Is(err, problem.NotFound):
			return t.rollout, err
		default:
			return t.rollout, &IncompleteError{IdempotencyKey: key, Err: err}
		}
		if t.lost.IsZero() {
			if t.lost, delay = time.Now(), firstRetry; options.OnDisconnect != nil {
				options.OnDisconnect(err)
			}
		}
		if options.Patience > 0 && time.Since(t.lost) > options.Patience {
			return t.rollout, &IncompleteError{IdempotencyKey: key, Err: problem.New(problem.Unavailable, "gave up after %s: %w", options.Patience, err)}
		}
		clock.Sleep(ctx, delay/2+rand.N(delay))
	}
}

// attempt returns nil if there is no more to follow.
func (t *tracker) attempt(ctx context.Context, first rolloutCall) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if t.rollout == nil {
		if rollout, err := first(ctx, grpc.Peer(&t.reached)); err != nil || !t.take(rollout) {
			return err
		}
	}
	stream, err := t.client.Rollouts().WatchRollout(ctx, &flotillav1.WatchRolloutRequest{Id: t.rollout.GetId()})
	for err == nil {
		var response *flotillav1.WatchRolloutResponse
		if response, err = stream.Recv(); err == nil && !t.take(response.GetRollout()) {
			return nil
		}
	}
	if errors.Is(err, io.EOF) {
		return problem.New(problem.Unavailable, "the server stopped reporting before the rollout was at rest")
	}
	return err
}

// take reports whether to go on following.
func (t *tracker) take(rollout *flotillav1.Rollout) bool {
	t.rollout, t.lost = rollout, time.Time{}
	return (t.options.OnUpdate == nil || t.options.OnUpdate(rollout)) && !rollout.GetAtRest()
}
