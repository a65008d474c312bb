package execute

import (
	"context"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
)

// account makes the report true of a command that ended early. Of the objects
// that this attempt did not finish, any may have been written: by a request
// whose answer was lost, or by an earlier attempt.
func (r *run) account(ctx context.Context) error {
	var unfinished []*entry
	for _, e := range r.entries {
		if !e.done && (r.resumed || r.report.noted(e.id)) {
			unfinished = append(unfinished, e)
			// This stands if the object can't be read.
			if e.last.GetDigest() != e.object.GetContent().GetDigest() {
				r.report.track(e.id, e.unknown())
			}
		}
	}
	if err := r.survey(ctx, unfinished); err != nil {
		return err
	}
	for _, e := range unfinished {
		r.accountFor(e)
	}
	if !r.resumed {
		return nil
	}
	leftovers, err := r.look(ctx, slices.DeleteFunc(r.unwanted(), func(item *modulev1.Item) bool { return r.report.noted(manifest.IDOf(item.GetRef())) }))
	for _, l := range leftovers {
		if l.Meta == nil && l.Err == nil {
			r.report.track(l.id, nil)
			r.report.note(l.id, r.verdict(l))
		}
	}
	return err
}

func (r *run) accountFor(e *entry) {
	switch {
	case e.Err != nil:
		if r.cmd.GetCancel() {
			r.report.warn("what the operation had done is not fully known: %v", e.Err)
		}
	case e.Meta == nil, !manifest.OwnedBy(e.Meta, r.cmd.GetRelease()), !fields.Drifted(e.last.GetObserved(), e.Meta):
		r.report.track(e.id, e.last)
	default:
		r.report.track(e.id, e.unknown())
		if r.report.noted(e.id) {
			return
		}
		if e.new {
			r.report.note(e.id, &flotillav1.ObjectResult{Action: created})
		} else if e.edited() {
			r.report.note(e.id, &flotillav1.ObjectResult{Action: updated})
		}
	}
}

// cleanUp deletes the objects that the command created, the last tier first.
func (r *run) cleanUp(ctx context.Context) error {
	prune := &modulev1.Prune{}
	for _, step := range slices.Backward(r.steps) {
		tier := &modulev1.Inventory{}
		for _, e := range r.tiers[step.GetApply()] {
			if item := r.report.tracked(e.id); e.new && e.Meta != nil && item != nil {
				tier.Items = append(tier.Items, item)
			}
		}
		if len(tier.GetItems()) > 0 {
			prune.Tiers = append(prune.Tiers, tier)
		}
	}
	if len(prune.GetTiers()) == 0 {
		return nil
	}
	return r.prune(ctx, "clean up", prune)
}
