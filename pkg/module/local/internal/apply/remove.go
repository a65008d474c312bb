package apply

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
)

// Delete deletes the object with the given UID. That it is gone, or that
// another has its name, is no error.
func (w *Writer) Delete(ctx context.Context, a live.Address, uid types.UID, policy metav1.DeletionPropagation, tracked bool) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: &policy}
	err := w.change(ctx, a, tracked, func(ctx context.Context) error { return a.Client(w.Kube).Delete(ctx, a.Name, options) })
	if apierrors.IsConflict(err) {
		if now, err := w.Reread(ctx, a); err != nil || now == nil || now.UID != uid {
			return err
		}
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return kube.Problem(err, "deleting %s", a.ID())
}

// Remove deletes an object and waits until its name is free.
func (w *Writer) Remove(ctx context.Context, a live.Address, uid types.UID, tracked bool) error {
	if err := w.Delete(ctx, a, uid, metav1.DeletePropagationBackground, tracked); err != nil {
		return err
	}
	// Most objects go at once, and need no watch.
	if now, err := live.Get(ctx, w.Kube, a); err != nil || now == nil || now.UID != uid {
		return err
	}
	return w.Waiter.Gone(ctx, []ready.Target{a.Target(uid)})
}

// Amend sets fields of an object's spec that are no part of the chart. It has a
// manager of its own, so that the next apply leaves them alone.
func (w *Writer) Amend(ctx context.Context, a live.Address, uid types.UID, spec map[string]any) error {
	body, err := json.Marshal(map[string]any{"metadata": map[string]types.UID{"uid": uid}, "spec": spec})
	if err == nil {
		err = w.change(ctx, a, false, func(ctx context.Context) error {
			_, err := a.Client(w.Kube).Patch(ctx, a.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: "flotilla"})
			return err
		})
	}
	return kube.Problem(err, "changing %s", a.ID())
}
