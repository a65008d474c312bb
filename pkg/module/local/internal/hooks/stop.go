package hooks

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
)

// Stop ends the hook of an event that an earlier attempt left running, and
// cleans up as after a failure. Only its policy deletes a hook, so a Job is
// suspended and a Pod is given a deadline that has passed.
func (r *Runner) Stop(ctx context.Context, step *modulev1.RunHooks) error {
	hooks := r.hooksOf(step)
	var errs []error
	for _, h := range hooks {
		if h.progress.GetRun().GetPhase() != running {
			continue
		}
		phase, err := h.stop(ctx)
		if parallel.Interrupted(err) {
			return err
		}
		errs = append(errs, h.describe(err))
		if h.end(phase, nil); phase != succeeded {
			h.end(phase, errors.New("it was cancelled"))
		}
		h.announce()
		if err := r.save(ctx); err != nil {
			return err
		}
	}
	return parallel.Join(append(errs, cleanUp(ctx, hooks))...)
}

func (h *hook) stop(ctx context.Context) (flotillav1.HookPhase, error) {
	objects, err := h.read(ctx)
	if err != nil {
		return unknown, err
	}
	phase := succeeded
	for _, o := range objects {
		_, created := h.progress.GetUids()[o.position]
		switch {
		case !h.made(o) && created:
			phase = unknown
		case !h.made(o):
			phase = max(phase, failed)
		case o.runs():
			done, err := h.halt(ctx, o)
			if err != nil {
				return unknown, err
			}
			if !done {
				phase = max(phase, failed)
			}
		}
	}
	return phase, nil
}

// halt stops a Job or Pod, unless it has already succeeded.
func (h *hook) halt(ctx context.Context, o *object) (done bool, err error) {
	current, err := live.Whole(ctx, h.Kube, o.Address)
	if current == nil {
		return false, err
	}
	phase, _, _ := unstructured.NestedString(current.Object, "status", "phase")
	completed, _, _ := unstructured.NestedString(current.Object, "status", "completionTime")
	if phase == "Succeeded" || completed != "" {
		return true, nil
	}
	if o.Resource.Kind == "Pod" {
		return false, h.Amend(ctx, o.Address, o.meta.UID, map[string]any{"activeDeadlineSeconds": 1})
	}
	return false, h.Amend(ctx, o.Address, o.meta.UID, map[string]any{"suspend": true})
}
