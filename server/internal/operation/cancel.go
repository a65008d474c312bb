package operation

import (
	"context"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Cancel asks for an operation to stop, and returns it as it then is. Work that
// has a command ends only when the cluster has said how far it came.
func (e *Engine) Cancel(ctx context.Context, actor, id string) (*flotillav1.Operation, error) {
	operation, err := e.Get(ctx, id)
	if err != nil || final(operation) {
		return operation, err
	}
	_, err = e.update(ctx, operation.GetRelease(), func(record *storev1.Release) error {
		switch work := queuedWork(record, id); {
		case work == nil:
		case untouched(work):
			finish(record, work, problem.New(problem.Cancelled, "cancelled by %s before it changed anything", actor))
		case work.GetPrepared() == nil:
			finish(record, work, problem.New(problem.Cancelled, "cancelled by %s", actor))
		default:
			work.Cancel = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	e.parts.Log.Info("operation asked to stop", "operation", id, "actor", actor)
	e.summon(operation.GetRelease())
	return e.Get(ctx, id)
}
