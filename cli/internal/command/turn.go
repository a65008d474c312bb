package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// round is a job under way on several clusters.
type round struct {
	job    job
	client *client.Client
	board  *view.Board
	// rendering is held while a chart is rendered here, which borrows the process's log.
	rendering sync.Mutex
	// serverLost is set once the server has been waited for in vain.
	serverLost atomic.Bool
}

// turn is one cluster's part in a round. An app that has one prints into it.
type turn struct {
	round  *round
	lane   *view.Lane
	output bytes.Buffer
	result view.Result
}

// take runs the job on a cluster, with a copy of the app.
func (r *round) take(ctx context.Context, a app, cluster string) *turn {
	t := &turn{round: r, result: view.Result{Cluster: cluster}}
	if ctx.Err() != nil {
		t.judge(ctx, ctx.Err())
		return t
	}
	t.lane = r.board.Begin(cluster)
	a.turn, a.stderr = t, t.lane
	run := func() error {
		t.output.Reset()
		return r.job.on(ctx, &a, r.client, cluster)
	}
	err := run()
	// Otherwise a restart of the server would fail every waiting cluster in an instant.
	if r.job.submit != nil && problem.Is(err, problem.Unavailable) && len(t.result.Operations) == 0 && r.awaitServer(ctx, t.lane) {
		err = run()
	}
	t.judge(ctx, err)
	r.board.End(t.lane, t.result)
	return t
}

// awaitServer reports whether the server answers within --timeout.
func (r *round) awaitServer(ctx context.Context, lane *view.Lane) bool {
	if r.serverLost.Load() || ctx.Err() != nil {
		return false
	}
	lane.Doing("waiting for the server")
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.job.submit.timeout, defaultTimeout))
	defer cancel()
	_, err := r.client.Releases().GetVersion(ctx, &flotillav1.GetVersionRequest{}, grpc.WaitForReady(true))
	if ctx.Err() != nil {
		r.serverLost.Store(true)
	}
	return err == nil
}

func (t *turn) judge(ctx context.Context, err error) {
	operations := t.result.Operations
	_, goesOn := errors.AsType[incomplete](err)
	t.result.Err = err
	switch {
	case err == nil && slices.ContainsFunc(operations, func(o *flotillav1.Operation) bool { return !client.Finished(o) }):
		t.result.Verdict = view.Accepted
	case err == nil:
		t.result.Verdict = view.Succeeded
	case goesOn && len(operations) > 0 && deferred(operations[len(operations)-1]):
		t.result.Verdict = view.Deferred
	case goesOn:
		t.result.Verdict, t.result.Err = view.Incomplete, problem.New(problem.Unavailable, "%w", err)
	case ctx.Err() != nil && len(operations) == 0:
		t.result.Verdict, t.result.Err = view.NotBegun, problem.New(problem.Cancelled, "interrupted before anything was sent")
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		t.result.Verdict, t.result.Err = view.Incomplete, problem.New(problem.Cancelled, "interrupted between two releases")
	default:
		t.result.Verdict = view.Failed
	}
}

// found gives the cluster's line in the summary a detail, if there is to be one.
func (a *app) found(detail string) {
	if a.turn != nil {
		a.turn.result.Detail = detail
	}
}
