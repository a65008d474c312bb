package apply

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
)

// noVersion is a resourceVersion that no object has. An apply that carries it
// creates an object, and conflicts with one that has appeared meanwhile.
const noVersion = "1"

// fencedRaces is how many races an apply loses before it goes without a
// version. The status of a large rollout can change faster than a read and a
// write take; like a create, such an apply is reported if it was superseded.
const fencedRaces = 5

// write is the state of one Request being carried out.
type write struct {
	*Writer
	Request
	dry bool
	// whole, if set, receives the whole of Kubernetes' answer.
	whole *unstructured.Unstructured

	// migrated is the whole object after its managers were migrated. The apply
	// that follows changes them again, so its version tells nothing.
	migrated *unstructured.Unstructured
	// lost counts the races lost.
	lost int
	// unappliable is set once server-side apply has refused the content.
	unappliable bool
	// excluded is the paths of live fields that the content rules out.
	excluded [][]string
	// clashing is the fields within lists for which the apply was refused.
	clashing []string
	scaled   bool
}

// send makes one try at the write, on the object as last read.
func (x *write) send(ctx context.Context) (*live.Meta, error) {
	wanted, err := x.content(ctx)
	if err != nil {
		return nil, err
	}
	if x.Options.GetForceReplace() || x.Live == nil && x.Object.GetRef().GetName() == "" {
		return x.put(ctx, wanted.Object, x.dry)
	}
	if !x.unappliable {
		after, err := x.apply(ctx, wanted)
		duplicates := duplicateKeys(err)
		if x.Live != nil {
			x.excluded, x.clashing = clashes(err, wanted.Object)
		}
		// Whatever clashes in a list may be another manager's.
		if len(x.clashing) > 0 && x.Options.GetRefuseConflicts() {
			return after, err
		}
		if len(duplicates)+len(x.excluded)+len(x.clashing) == 0 && (!x.Options.GetSkipValidation() || len(unknownFields(err)) == 0) {
			return after, err
		}
		x.unappliable = true
		for _, duplicate := range duplicates {
			x.Warn("%s: %s: %s; it is written without server-side apply, as Helm 3 would", x.Object.GetSource(), x.ID(), duplicate)
		}
	}
	after, err := x.merge(ctx, wanted)
	if err == nil && !x.dry && len(x.clashing) > 0 {
		x.Warn("%s: the live object clashed with the chart at %s, so its lists were replaced with the chart's", x.ID(), strings.Join(x.clashing, ", "))
	}
	return after, err
}

func (x *write) apply(ctx context.Context, wanted *unstructured.Unstructured) (*live.Meta, error) {
	if err := x.migrate(ctx); err != nil {
		return nil, err
	}
	var version string
	if x.Live == nil {
		version = noVersion
	} else if x.lost < fencedRaces {
		version = x.Live.ResourceVersion
	}
	after, err := x.patch(ctx, wanted, version)
	// An aggregated API may refuse a version on an object that is new.
	if x.Live == nil && err != nil && !apierrors.IsConflict(err) && strings.Contains(err.Error(), "resourceVersion") {
		return x.patch(ctx, wanted, "")
	}
	if err == nil && x.dry {
		err = x.refuseTaking(after)
	}
	return after, err
}

func (x *write) patch(ctx context.Context, wanted *unstructured.Unstructured, version string) (*live.Meta, error) {
	wanted.SetResourceVersion(version)
	// A dry run is always forced: it can't migrate, so would conflict with our own entries.
	force := "true"
	if x.Options.GetRefuseConflicts() && !x.dry {
		force = "false"
	}
	// Apply refuses unknown fields whatever it is told; validation would only parse the body twice.
	return x.request(ctx, http.MethodPatch, wanted.Object, x.dry, map[string]string{"force": force, "fieldValidation": metav1.FieldValidationIgnore})
}

func (x *write) migrate(ctx context.Context) error {
	if x.Live == nil || x.dry {
		return nil
	}
	entries, err := x.migration(ctx)
	if entries == nil {
		return err
	}
	body, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {ResourceVersion: x.Live.ResourceVersion, ManagedFields: entries}})
	if err != nil {
		return err
	}
	return x.change(ctx, x.Address, false, func(ctx context.Context) error {
		migrated, err := x.Kube.Dynamic.Resource(x.Resource.GroupVersionResource).Namespace(x.Namespace).
			Patch(ctx, x.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fields.Manager})
		if err == nil {
			x.Live, x.migrated, x.whole = meta.AsPartialObjectMetadata(migrated), migrated, &unstructured.Unstructured{}
		}
		return err
	})
}

// merge stands in for an apply, with a create or an update.
func (x *write) merge(ctx context.Context, wanted *unstructured.Unstructured) (*live.Meta, error) {
	if x.Live == nil {
		wanted.SetResourceVersion("")
		return x.put(ctx, wanted.Object, x.dry)
	}
	current, err := live.Whole(ctx, x.Kube, x.Address)
	if err != nil {
		return nil, err
	}
	if current == nil {
		return nil, apierrors.NewNotFound(x.Resource.GroupResource(), x.Name)
	}
	wanted.SetResourceVersion(x.Live.ResourceVersion)
	merged, err := fields.Merge(current, wanted.Object)
	if err != nil {
		return nil, err
	}
	for _, path := range x.excluded {
		unstructured.RemoveNestedField(merged, path...)
	}
	if x.Options.GetRefuseConflicts() {
		after, err := x.put(ctx, merged, true)
		if err == nil {
			err = x.refuseTaking(after)
		}
		if err != nil || x.dry {
			return after, err
		}
	}
	return x.put(ctx, merged, x.dry)
}

func (x *write) refuseTaking(after *live.Meta) error {
	if x.Live == nil || !x.Options.GetRefuseConflicts() {
		return nil
	}
	if taken := fields.Taken(x.Live, after); len(taken) > 0 {
		return fieldConflict(taken)
	}
	return nil
}
