package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// following says how an operation is followed.
type following struct {
	// patience is how long the server or the cluster may stay away.
	patience time.Duration
	// leave, if set, says when to stop following.
	leave func(*flotillav1.Operation) bool
	// testLogs sends containers' output to standard output, where a table goes.
	testLogs bool
}

// follow shows the progress of a call that follows an operation. An interrupt
// detaches from the operation, and is caught only here: until then there is
// nothing to say, and it ends the process as usual.
func (a *app) follow(ctx context.Context, how following, call func(context.Context, client.WatchOptions) (*flotillav1.Operation, error)) (*flotillav1.Operation, error) {
	var options view.ProgressOptions
	if a.turn == nil {
		var stop func()
		ctx, stop = interruptible(ctx)
		defer stop()
		options = a.progressOptions()
	} else {
		// The round catches the interrupt, so that no cluster begins after it.
		options = a.turn.lane.ProgressOptions()
	}
	if how.testLogs && a.format == view.Table {
		options.TestLogs = a.printer().Out
	}
	progress := view.NewProgress(options)
	operation, err := call(ctx, client.WatchOptions{
		Patience:     cmp.Or(how.patience, defaultTimeout),
		OnDisconnect: progress.Disconnected,
		OnUpdate: func(update *flotillav1.OperationUpdate) bool {
			progress.Update(update)
			return update.GetOperation() == nil || how.leave == nil || !how.leave(update.GetOperation())
		},
	})
	progress.Close()

	unknown, ok := errors.AsType[*client.IncompleteError](err)
	if !ok {
		return operation, err
	}
	why := "Interrupted"
	if ctx.Err() == nil {
		why = fmt.Sprintf("Stopped waiting: %s", unknown)
	}
	switch {
	case operation == nil && unknown.IdempotencyKey == "":
		return nil, incomplete(why + ".")
	case operation == nil:
		return nil, incomplete(fmt.Sprintf("%s. The server may have accepted the request, and would then carry it out by itself.\n"+
			"  To find out:        flotilla operation list\n  To repeat it safely, add --idempotency-key %s", why, unknown.IdempotencyKey))
	case ctx.Err() != nil:
		return operation, incomplete(fmt.Sprintf("Detached: operation %s goes on.\n%s", operation.GetId(), nextSteps(operation)))
	default:
		return operation, incomplete(fmt.Sprintf("%s. The outcome of operation %s is unknown; it will resume by itself.\n%s", why, operation.GetId(), nextSteps(operation)))
	}
}

func nextSteps(operation *flotillav1.Operation) string {
	return fmt.Sprintf("  To follow it: flotilla operation watch %[1]s\n  To stop it:   flotilla operation cancel %[1]s", operation.GetId())
}

// submit sends a change and follows it as the flags say. The operation has not
// ended if the error is an incomplete, or is nil after --detach.
func (a *app) submit(ctx context.Context, c *client.Client, flags *submitFlags, change *flotillav1.Change, content ...[]byte) (*flotillav1.Operation, error) {
	how := following{
		patience: flags.timeout,
		testLogs: change.GetTest() != nil,
		leave: func(o *flotillav1.Operation) bool {
			return flags.detach || deferred(o)
		},
	}
	operation, err := a.follow(ctx, how, func(ctx context.Context, options client.WatchOptions) (*flotillav1.Operation, error) {
		return c.Submit(ctx, change, options, content...)
	})
	if a.turn != nil && operation != nil {
		a.turn.result.Operations = append(a.turn.result.Operations, operation)
	}
	switch {
	case operation == nil && flags.offline.value == "fail" && problem.Is(err, problem.ClusterOffline):
		return nil, fmt.Errorf("%w, or add --offline=defer to have the request wait for it", err)
	case err != nil || client.Finished(operation):
		return operation, err
	case flags.detach:
		if a.turn == nil {
			a.tell("%s", nextSteps(operation))
		}
		return operation, nil
	default:
		return operation, incomplete(fmt.Sprintf("Deferred: cluster %s is offline. Operation %s will run if it is back by %s, unless a newer request replaces it.\n%s",
			operation.GetRelease().GetCluster(), operation.GetId(), operation.GetExpires().AsTime().Local().Format(time.ANSIC), nextSteps(operation)))
	}
}

// conclude prints how far an operation got, if there is one, and returns its error.
func (a *app) conclude(operation *flotillav1.Operation, err error) error {
	if operation == nil {
		return err
	}
	return cmp.Or(err, a.printer().Outcome(operation))
}

func succeeded(operation *flotillav1.Operation) bool {
	return operation.GetState() == flotillav1.OperationState_OPERATION_STATE_SUCCEEDED
}

func deferred(operation *flotillav1.Operation) bool {
	return operation.GetState() == flotillav1.OperationState_OPERATION_STATE_DEFERRED
}
