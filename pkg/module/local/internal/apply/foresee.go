package apply

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
)

// Foresee is Try that also returns the whole object as Apply would leave it, at
// the resourceVersion that it started from. One to be recreated is nil.
func (w *Writer) Foresee(ctx context.Context, r Request) (Outcome, *unstructured.Unstructured, error) {
	x := &write{Writer: w, Request: r, dry: true, whole: &unstructured.Unstructured{}}
	outcome, err := w.persist(ctx, x)
	switch {
	case x.recreatesOn(err):
		return Outcome{Action: flotillav1.Action_ACTION_RECREATED}, nil, nil
	case err != nil:
		return outcome, nil, err
	case x.Live == nil, x.unappliable, x.Options.GetForceReplace():
		return outcome, x.whole, nil
	}
	// A dry run can't migrate the managers, so it leaves what the real one removes.
	migrated, err := x.migration(ctx)
	if migrated == nil {
		return outcome, x.whole, err
	}
	after := x.whole
	trim := fields.WithoutDropped
	if x.inherits() {
		trim = fields.WithoutFormer
	}
	trimmed := trim(after, migrated)
	if reflect.DeepEqual(trimmed.Object, after.Object) {
		return outcome, after, nil
	}
	// This brings back the defaults among those fields, which Helm 3 owned too.
	x.whole = &unstructured.Unstructured{}
	if _, err := x.put(ctx, trimmed.Object, true); err != nil {
		return outcome, nil, x.explain(err)
	}
	return outcome, x.whole, nil
}

func (x *write) holdFields(ctx context.Context, wanted *unstructured.Unstructured) error {
	if len(x.Hold) == 0 {
		return nil
	}
	current, err := live.Whole(ctx, x.Kube, x.Address)
	if current == nil {
		return err
	}
	held := objectdiff.Hold(wanted.Object, objectdiff.Bare(current.Object), x.Hold)
	x.scaled = x.scaled || !reflect.DeepEqual(held, wanted.Object)
	wanted.Object = held
	wanted.SetName(x.Name)
	wanted.SetUID(x.Live.UID)
	wanted.SetResourceVersion(x.Live.ResourceVersion)
	return nil
}
