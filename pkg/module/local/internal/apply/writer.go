// Package apply writes and deletes single objects, under a command's fence.
package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// races is how often in a row a write may find that its object has changed.
const races = 30

// Writer writes for one attempt at a command. It is safe for concurrent use.
type Writer struct {
	Kube *kube.Client
	// Claim is nil if only dry runs are made.
	Claim  *journal.Claim
	Waiter ready.Waiter
	Warn   func(format string, args ...any)
}

// Request is an object to write.
type Request struct {
	live.Address
	// Object's own name is ignored, as it has none with generateName.
	Object *modulev1.Object
	// Live is the object as it was read, before the claim was last verified.
	Live    *live.Meta
	Options *flotillav1.ApplyOptions
	// Tracked is set for an object of the inventory.
	Tracked bool
	// Labels and Annotations are added to the object's.
	Labels, Annotations map[string]string
	// Admit, if set, is asked about an object that was read again.
	Admit func(*live.Meta) error
	// Autoscaled, if set, is asked whether the live replica count is to stay.
	Autoscaled func(context.Context) (bool, error)
	// Hold names the fields that keep their live values.
	Hold []objectdiff.Path
}

// Outcome is what a write did, or would do.
type Outcome struct {
	Action flotillav1.Action
	Live   *live.Meta
	// Taken is ObjectResult.fields_taken.
	Taken []string
	// Scaled is set if the live replica count, or a held field, was sent in place of the chart's.
	Scaled bool
}

// Apply writes an object. A refusal may wrap ErrUnknownField, ErrImmutable or ErrFieldConflict.
func (w *Writer) Apply(ctx context.Context, r Request) (Outcome, error) {
	x := &write{Writer: w, Request: r}
	outcome, err := w.persist(ctx, x)
	if x.recreatesOn(err) {
		return w.recreate(ctx, x.Request)
	}
	return outcome, err
}

// Try is Apply as a dry run. The action is UPDATED for any object that exists
// and stays: see Differs.
func (w *Writer) Try(ctx context.Context, r Request) (Outcome, error) {
	x := &write{Writer: w, Request: r, dry: true}
	outcome, err := w.persist(ctx, x)
	if x.recreatesOn(err) {
		return Outcome{Action: flotillav1.Action_ACTION_RECREATED}, nil
	}
	return outcome, err
}

// Differs reports whether Apply would change more of an object than its managers.
func (w *Writer) Differs(ctx context.Context, r Request) (bool, error) {
	x := &write{Writer: w, Request: r, dry: true, whole: &unstructured.Unstructured{}}
	if _, err := w.persist(ctx, x); err != nil {
		return true, err
	}
	current, err := live.Whole(ctx, w.Kube, r.Address)
	if current == nil {
		return true, err
	}
	return !sameContent(current, x.whole), nil
}

// sameContent compares two states of an object, and spoils them for other uses.
func sameContent(a, b *unstructured.Unstructured) bool {
	for _, object := range []*unstructured.Unstructured{a, b} {
		object.SetManagedFields(nil)
		object.SetResourceVersion("")
		delete(object.Object, "status")
	}
	return reflect.DeepEqual(a.Object, b.Object)
}

// persist repeats a write for as long as it loses races.
func (w *Writer) persist(ctx context.Context, x *write) (Outcome, error) {
	if !x.dry {
		ctx = kube.WithWarnings(ctx, func(warning string) { w.Warn("%s: %s", x.ID(), x.redact(warning)) })
	}
	for ; x.lost < races; x.lost++ {
		before := x.Live
		after, err := x.send(ctx)
		if err == nil {
			return x.outcome(after), nil
		}
		if !lostRace(err, before) {
			return Outcome{}, x.explain(err)
		}
		if x.Live, err = w.Reread(ctx, x.Address); err != nil {
			return Outcome{}, err
		}
		if x.Live != nil && x.Admit != nil {
			if err := x.Admit(x.Live); err != nil {
				return Outcome{}, err
			}
		}
	}
	return Outcome{}, restless(x.Address)
}

func lostRace(err error, before *live.Meta) bool {
	return apierrors.IsConflict(err) && len(conflicts(err)) == 0 ||
		before == nil && apierrors.IsAlreadyExists(err) || before != nil && apierrors.IsNotFound(err)
}

func restless(a live.Address) error {
	return problem.New(problem.Conflict, "%s changed %d times in a row while it was being written: stop whatever keeps changing it", a.ID(), races)
}

// Reread returns an object's metadata, as it was while the claim held. Whoever
// changed the object may be newer work.
func (w *Writer) Reread(ctx context.Context, a live.Address) (*live.Meta, error) {
	meta, err := live.Get(ctx, w.Kube, a)
	if err == nil && w.Claim != nil {
		err = w.Claim.Verify(ctx)
	}
	return meta, err
}

func (x *write) outcome(after *live.Meta) Outcome {
	outcome := Outcome{Action: flotillav1.Action_ACTION_CREATED, Live: after, Scaled: x.scaled}
	if x.Live == nil {
		return outcome
	}
	outcome.Action, outcome.Taken = flotillav1.Action_ACTION_UPDATED, fields.Taken(x.Live, after)
	// A change of managers alone raises the version, but not the generation.
	sameSpec := after.Generation > 0 && after.Generation == x.Live.Generation &&
		maps.Equal(after.Labels, x.Live.Labels) && maps.Equal(after.Annotations, x.Live.Annotations)
	if !x.dry && (sameSpec || after.ResourceVersion == x.Live.ResourceVersion || x.migrated != nil && sameContent(x.migrated, x.whole)) {
		outcome.Action = flotillav1.Action_ACTION_UNCHANGED
	}
	return outcome
}

// change makes a request that changes the object at a, with retries.
func (w *Writer) change(ctx context.Context, a live.Address, tracked bool, request func(context.Context) error) error {
	var item *modulev1.Item
	if tracked {
		item = &modulev1.Item{Ref: live.Ref(a.ID()), Version: a.Resource.Version}
	}
	return w.Kube.Retry(ctx, func(ctx context.Context) error { return w.Claim.Write(ctx, item, request) })
}

// recreatesOn reports whether a refusal is to be met by deleting the object.
func (r *Request) recreatesOn(err error) bool {
	return r.Options.GetRecreateImmutable() && errors.Is(err, ErrImmutable) && !errors.Is(err, ErrInvalid) && r.precious() == ""
}

func (w *Writer) recreate(ctx context.Context, r Request) (Outcome, error) {
	if err := w.Remove(ctx, r.Address, r.Live.UID, r.Tracked); err != nil {
		return Outcome{}, fmt.Errorf("recreating %s: %w", r.ID(), err)
	}
	r.Live = nil
	outcome, err := w.persist(ctx, &write{Writer: w, Request: r})
	if err != nil {
		return Outcome{}, fmt.Errorf("%w; the old object has been deleted", err)
	}
	outcome.Action = flotillav1.Action_ACTION_RECREATED
	return outcome, nil
}
