package execute

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
)

// schemaLag is how long an API server may go on judging by a CRD's old schema.
const schemaLag = 2 * time.Second

func (r *run) applyTier(ctx context.Context, name string, tier []*entry) error {
	if r.stale {
		if err := r.recheck(ctx); err != nil {
			return err
		}
	}
	var pending []*entry
	var crds []string
	for _, e := range tier {
		if !r.pending(e) {
			e.done = true
			r.report.note(e.id, &flotillav1.ObjectResult{Action: unchanged})
			continue
		}
		if pending = append(pending, e); e.id.IsCRD() {
			crds = append(crds, e.id.Name)
		}
	}
	r.report.step(name, len(pending))
	if err := parallel.Together(ctx, r.Concurrency, pending, r.applyEntry); err != nil || len(crds) == 0 {
		return err
	}
	_, err := r.waiter.Established(ctx, crds)
	return err
}

func (r *run) applyEntry(ctx context.Context, e *entry) error {
	if e.Meta != nil && e.Meta.DeletionTimestamp != nil {
		r.report.warn("%s is being deleted, and will be missing once its finalizers are done: upgrade again then", e.id)
	}
	request, err := r.request(ctx, e)
	var outcome apply.Outcome
	if err == nil {
		outcome, err = r.write(ctx, request)
	}
	if err != nil {
		if !parallel.Interrupted(err) {
			r.report.announce(e.id, &flotillav1.ObjectResult{Action: failed, Detail: err.Error()})
		}
		return err
	}

	item := e.unknown()
	item.Digest = e.object.GetContent().GetDigest()
	// The chart's own count is due once the autoscaler is gone, drift or no drift.
	if !outcome.Scaled {
		item.Observed = fields.Observe(outcome.Live)
	}
	r.report.track(e.id, item)
	e.at, e.Meta, e.done = request.Address, outcome.Live, true
	r.report.announce(e.id, &flotillav1.ObjectResult{Action: r.actionOf(e, outcome), FieldsTaken: outcome.Taken})
	return nil
}

func (r *run) write(ctx context.Context, request apply.Request) (apply.Outcome, error) {
	deadline := time.Now().Add(schemaLag)
	for {
		outcome, err := r.writer.Apply(ctx, request)
		lagging := r.redefined[request.Resource.GroupResource().String()] &&
			(errors.Is(err, apply.ErrUnknownField) || errors.Is(err, apply.ErrInvalid) || apierrors.IsNotFound(err))
		if !lagging || time.Now().After(deadline) {
			return outcome, err
		}
		select {
		case <-time.After(schemaLag / 20):
		case <-ctx.Done():
			return outcome, ctx.Err()
		}
	}
}

// actionOf says what the command has done, which an earlier attempt or a request
// whose answer was lost may have done before this write.
func (r *run) actionOf(e *entry, outcome apply.Outcome) flotillav1.Action {
	switch {
	case e.new:
		return created
	case outcome.Action == unchanged && (len(outcome.Taken) > 0 || e.edited()):
		return updated
	default:
		return outcome.Action
	}
}
