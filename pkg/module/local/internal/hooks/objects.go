package hooks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
)

const (
	operationAnnotation = "flotilla.sh/operation"
	// runAnnotation tells the runs of one operation apart: a hook can have several
	// events, and an operation that is undone has two commands.
	runAnnotation  = "flotilla.sh/hook-run"
	hookAnnotation = "helm.sh/hook"
	// releaseAnnotation names a hook's release. Helm gives hooks no mark of ownership.
	releaseAnnotation = "flotilla.sh/hook-of"
)

func nameOf(release *flotillav1.ReleaseRef) string {
	return release.GetNamespace() + "/" + release.GetName()
}

// MadeFor reports whether a live object was made by one of a release's hooks.
func MadeFor(meta *live.Meta, release *flotillav1.ReleaseRef) bool {
	return meta.Annotations[releaseAnnotation] == nameOf(release)
}

// object is an object of a hook.
type object struct {
	live.Address
	planned  *modulev1.Object
	position uint32
	// meta is as last read or written.
	meta *live.Meta
	// resumed is set if an earlier attempt created it.
	resumed bool
}

// runs reports whether the object is a Job or a Pod, which must not run twice.
func (o *object) runs() bool {
	kind := o.Resource.GroupKind().String()
	return kind == "Job.batch" || kind == "Pod"
}

func (h *hook) runID() string {
	return fmt.Sprintf("%s/%s/%d", h.Command.GetId(), h.step.GetEvent(), h.GetIndex())
}

// made reports whether the live object is of this run.
func (h *hook) made(o *object) bool {
	return o.meta != nil && o.meta.Annotations[runAnnotation] == h.runID()
}

func (h *hook) read(ctx context.Context) ([]*object, error) {
	objects := make([]*object, len(h.GetObjects()))
	for i, planned := range h.GetObjects() {
		id := apply.Identify(planned, fmt.Sprint(h.runID(), "/", i))
		resource, err := h.Kube.Resolve(ctx, id.GroupKind, planned.GetVersion())
		if err != nil {
			return nil, err
		}
		objects[i] = &object{Address: live.At(resource, id), planned: planned, position: uint32(i)}
		if objects[i].meta, err = live.Get(ctx, h.Kube, objects[i].Address); err != nil {
			return nil, err
		}
		if h.progress.GetRun().GetName() == "" {
			h.progress.Run.Name = id.Name
		}
	}
	return objects, nil
}

// carryOut takes a run from wherever an earlier attempt left it to its end.
func (h *hook) carryOut(ctx context.Context) (flotillav1.HookPhase, error) {
	objects, err := h.read(ctx)
	if err != nil {
		return failed, err
	}
	// This also shows that the objects were read under the fence.
	if err := h.save(ctx); err != nil {
		return failed, err
	}
	for _, o := range objects {
		uid, created := h.progress.GetUids()[o.position]
		if created && (o.meta == nil || o.meta.UID != types.UID(uid)) {
			return unknown, fmt.Errorf("%s was created, and deleted before its end was seen, so its outcome is unknown: check what it did, and run the command again", o.ID())
		}
		if o.resumed = created; !created {
			if err := h.create(ctx, o); err != nil {
				return failed, err
			}
		}
	}
	for _, o := range objects {
		if phase, err := h.await(ctx, o); err != nil {
			return phase, err
		}
	}
	return succeeded, nil
}

func (h *hook) create(ctx context.Context, o *object) error {
	if !h.made(o) {
		if err := h.makeWay(ctx, o); err != nil {
			return err
		}
		annotations := map[string]string{
			operationAnnotation: h.Command.GetOperationId(), runAnnotation: h.runID(), releaseAnnotation: nameOf(h.Command.GetRelease()),
		}
		maps.Copy(annotations, h.Scope.Stamp(h.Command))
		outcome, err := h.Apply(ctx, apply.Request{
			Address: o.Address, Object: o.planned, Live: o.meta, Admit: func(now *live.Meta) error { return h.admit(o, now) },
			Options: &flotillav1.ApplyOptions{
				SkipValidation: h.Command.GetOptions().GetSkipValidation(), RefuseConflicts: h.Command.GetOptions().GetRefuseConflicts(),
			},
			Labels: h.familyOf(o), Annotations: annotations,
		})
		if err != nil {
			return err
		}
		o.meta = outcome.Live
	}
	if !o.runs() {
		return nil
	}
	if h.progress.Uids == nil {
		h.progress.Uids = map[uint32]string{}
	}
	h.progress.Uids[o.position] = string(o.meta.UID)
	return h.save(ctx)
}

// admit refuses to write over another release's object.
func (h *hook) admit(o *object, meta *live.Meta) error {
	if err := h.Scope.Stamped(o.ID(), meta.Annotations); err != nil {
		return err
	}
	owner := manifest.Owner(meta)
	if owner == nil || manifest.OwnedBy(meta, h.Command.GetRelease()) || h.Command.GetOptions().GetTakeOwnership() {
		return nil
	}
	return fmt.Errorf("%s belongs to release %s in namespace %s: rename the hook, or pass --take-ownership", o.ID(), owner.GetName(), owner.GetNamespace())
}

// makeWay removes what earlier runs left. A Job or Pod goes whatever the
// policy: it would not run again, and its outcome is not this run's.
func (h *hook) makeWay(ctx context.Context, o *object) error {
	// Deleting a CRD would delete every object of its kind.
	byPolicy := slices.Contains(h.GetDeletePolicies(), beforeCreation) && !o.ID().IsCRD()
	if byPolicy && h.familyOf(o) != nil {
		if err := h.removeFamily(ctx, o); err != nil {
			return err
		}
	}
	if o.meta == nil {
		return nil
	}
	if err := h.admit(o, o.meta); err != nil {
		return err
	}
	if !byPolicy && !o.runs() && o.meta.DeletionTimestamp == nil {
		return nil
	}
	if !byPolicy && o.runs() && o.meta.Annotations[hookAnnotation]+o.meta.Annotations[runAnnotation] == "" {
		return fmt.Errorf("%s exists and is not a hook: delete it, or rename the hook", o.ID())
	}
	err := h.Remove(ctx, o.Address, o.meta.UID, false)
	o.meta = nil
	return err
}

func (h *hook) await(ctx context.Context, o *object) (flotillav1.HookPhase, error) {
	if o.ID().IsCRD() {
		_, err := h.Waiter.Established(ctx, []string{o.Name})
		return failed, err
	}
	target, waiter := o.Target(o.meta.UID), h.Waiter
	if o.resumed {
		waiter.Began = o.meta.CreationTimestamp.Time
	}
	phase, err := waiter.Hook(ctx, target, h.step.GetLogs())
	if phase == running {
		return failed, err
	}
	if !h.step.GetLogs() && phase != unknown && slices.Contains(h.GetOutputLogPolicies(), policyFor(phase)) {
		h.Waiter.Logs(ctx, target)
	}
	return phase, err
}

// remove deletes the objects that this run made.
func (h *hook) remove(ctx context.Context) error {
	objects, err := h.read(ctx)
	if errors.Is(err, kube.ErrNotServed) {
		return nil
	}
	for _, o := range objects {
		if err == nil && h.made(o) && !o.ID().IsCRD() {
			err = h.Remove(ctx, o.Address, o.meta.UID, false)
		}
	}
	return err
}
