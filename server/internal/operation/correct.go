package operation

import (
	"context"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
)

var errNotCorrected = problem.New(problem.Cancelled, "the release was suspended before its drift was corrected")

// Correct queues a sync, which repairs what superseded executors wrote and, given
// a correction, puts back drifted objects.
func (e *Engine) Correct(ctx context.Context, ref *flotillav1.ReleaseRef, correction *storev1.Correction) error {
	operation := &flotillav1.Operation{Id: IDFor(ref, ""), Release: ref, Verb: flotillav1.Verb_VERB_SYNC, State: queued, Actor: confine.Server}
	return e.enqueue(ctx, &storev1.Work{Operation: operation, Correction: correction}, "")
}

// Suspend holds a release, unless it is held already, and returns the suspension
// that stands. Corrections are stopped in the same write.
func (e *Engine) Suspend(ctx context.Context, ref *flotillav1.ReleaseRef, suspension *flotillav1.Suspension) (*flotillav1.Suspension, error) {
	record, err := e.update(ctx, ref, func(record *storev1.Release) error {
		if record.GetSuspension() == nil {
			record.Suspension = suspension
		}
		for _, work := range record.GetQueue() {
			if work.GetCorrection() != nil && untouched(work) {
				finish(record, work, errNotCorrected)
			} else if work.GetCorrection() != nil {
				work.Cancel = true
			}
		}
		return nil
	})
	e.summon(ref)
	return record.GetSuspension(), err
}
