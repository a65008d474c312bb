package operation

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/flotilla-sh/flotilla/internal/conceal"
	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// execute has the cluster carry out the work's command, and records the result.
func (a *attempt) execute(ctx context.Context, fence *modulev1.Fence, work *storev1.Work) (*storev1.Release, error) {
	sent := time.Now()
	result, err := a.await(ctx, fence, work)
	// Whatever held the queue up before was over if the command ran for a while.
	if time.Since(sent) > a.settings.MaxRetryDelay {
		a.troubled, a.delay = time.Time{}, 0
	}
	if err != nil {
		return nil, err
	}
	inventory, err := a.parts.Ledger.Save(ctx, result.GetInventory())
	if err != nil {
		return nil, err
	}
	return a.change(ctx, func(record *storev1.Release, work *storev1.Work) {
		operation, prepared := work.GetOperation(), work.GetPrepared()
		if revision := release.Conclude(record.GetHistory(), prepared, result, inventory); revision != nil {
			operation.Revision = revision
		}
		operation.Objects = append(operation.Objects, result.GetObjects()...)
		operation.Unchanged = result.GetUnchanged()
		operation.Warnings = append(operation.Warnings, result.GetWarnings()...)

		failure := result.GetProblem()
		if failure != nil && prepared.GetUndoOnFailure() && result.GetWrote() && !result.GetOvertaken() && !work.GetCancel() {
			work.Prepared, work.Undoing, operation.Notes = nil, failure, ""
			return
		}
		finish(record, work, problem.FromProto(failure))
	})
}

// await sends the command. If the work is cancelled meanwhile it sends it again
// as cancelled, with a higher fence: that stops the first call from within, so
// the result says all that was done.
func (a *attempt) await(ctx context.Context, fence *modulev1.Fence, work *storev1.Work) (*modulev1.Result, error) {
	prepared := work.GetPrepared()
	if work.GetCancel() {
		return a.send(ctx, prepared, fence, true)
	}
	var result *modulev1.Result
	var err error
	var first sync.WaitGroup
	defer first.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan struct{})
	first.Go(func() {
		defer close(done)
		defer link.Contain(a.log.With("operation", a.id), &err)
		result, err = a.send(ctx, prepared, fence, false)
	})
	select {
	case <-done:
		return result, err
	case <-a.cancelled:
	}
	record, raiseErr := a.change(ctx, func(record *storev1.Release, _ *storev1.Work) { a.raiseFence(record) })
	if raiseErr != nil {
		return nil, raiseErr
	}
	return a.send(ctx, prepared, record.GetFence(), true)
}

func (a *attempt) send(ctx context.Context, prepared *storev1.Prepared, fence *modulev1.Fence, cancel bool) (*modulev1.Result, error) {
	cmd := &modulev1.Command{}
	if err := a.parts.Ledger.Load(ctx, prepared.GetCommand(), cmd); err != nil {
		return nil, err
	}
	cmd.Fence, cmd.Cancel, cmd.Verb = fence, cancel, prepared.GetVerb()
	a.parts.Gates.Adjust(cmd)
	call := a.cluster.Update
	switch prepared.GetVerb() {
	case flotillav1.Verb_VERB_INSTALL:
		call = a.cluster.Create
	case flotillav1.Verb_VERB_ROLLBACK:
		call = a.cluster.Rollback
	case flotillav1.Verb_VERB_UNINSTALL:
		call = a.cluster.Delete
	case flotillav1.Verb_VERB_TEST:
		call = a.cluster.Test
	}
	secrets := conceal.Secrets(prepared.GetSecrets())
	ctx, end := tracing.Phase(ctx, "execute")
	result, err := call(ctx, cmd, func(event *flotillav1.Event) { a.publish(secrets.Event(event)) })
	end(cmp.Or(err, problem.FromProto(result.GetProblem())))
	return secrets.Result(result), err
}
