package execute

import (
	"context"
	"errors"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
)

// DryRun says what a command would do. Its result has the inventory unchanged.
func (x *Executor) DryRun(ctx context.Context, cmd *modulev1.Command) (*modulev1.Result, error) {
	r := x.newRun(cmd, nil, nil, nil)
	failure := r.safely(func() error { return r.foretell(ctx) })
	if err := r.interruption(ctx, failure); err != nil {
		return nil, err
	}
	result := r.result(failure)
	result.Diffs, result.Basis = r.diffs, r.basis
	return result, nil
}

func (r *run) foretell(ctx context.Context) error {
	if r.cmd.GetCompare().GetBasisOnly() {
		return r.foretellBasis(ctx)
	}
	if err := r.check(ctx); err != nil {
		return err
	}
	if r.cmd.GetCompare() != nil {
		return r.foretellDiffs(ctx)
	}
	for _, d := range r.folder {
		if d.action != unchanged {
			r.report.note(d.id, &flotillav1.ObjectResult{Action: d.action})
		}
	}
	triable := map[*entry]bool{}
	for _, e := range r.triable(r.entries) {
		triable[e] = true
	}
	err := parallel.Together(ctx, r.Concurrency, r.entries, func(ctx context.Context, e *entry) error {
		result, err := r.foretellEntry(ctx, e, triable[e])
		if parallel.Interrupted(err) {
			return err
		}
		if telling(err) {
			r.report.warn("%v", err)
		}
		r.report.note(e.id, result)
		return nil
	})
	if err != nil {
		return err
	}
	for _, step := range r.steps {
		if own := r.cmd.GetRelease().GetNamespace(); step.GetCreateNamespace() != nil && r.missing[own] {
			r.report.note(namespaceAt(own).ID(), &flotillav1.ObjectResult{Action: created})
		}
		for _, ref := range step.GetRestart().GetWorkloads() {
			if id := manifest.IDOf(ref); r.report.action(id) == unchanged {
				r.report.note(id, &flotillav1.ObjectResult{Action: restarted})
			}
		}
	}
	leftovers, err := r.look(ctx, r.unwanted())
	for _, l := range leftovers {
		r.report.note(l.id, r.verdict(l))
	}
	return err
}

// telling reports whether a dry run's refusal is worth a warning. Any other may
// well be for want of an object that is yet to be created.
func telling(err error) bool {
	return errors.Is(err, apply.ErrUnknownField) || errors.Is(err, apply.ErrImmutable) || errors.Is(err, apply.ErrInvalid) || errors.Is(err, apply.ErrFieldConflict)
}

func (r *run) foretellEntry(ctx context.Context, e *entry, triable bool) (*flotillav1.ObjectResult, error) {
	result := &flotillav1.ObjectResult{Action: updated}
	if e.Meta == nil {
		result.Action = created
	} else if !r.pending(e) {
		result.Action = unchanged
	}
	if !triable {
		return result, nil
	}
	request, err := r.request(ctx, e)
	if err != nil {
		return result, err
	}
	outcome, err := r.writer.Try(ctx, request)
	if err != nil {
		return result, err
	}
	result.Action, result.FieldsTaken = outcome.Action, outcome.Taken
	if outcome.Action != updated || e.edited() || len(outcome.Taken) > 0 {
		return result, nil
	}
	differs, err := r.writer.Differs(ctx, request)
	if !differs {
		result.Action = unchanged
	}
	return result, err
}
