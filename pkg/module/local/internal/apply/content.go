package apply

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// content returns what is to be sent, bound to the live object's identity and version.
func (x *write) content(ctx context.Context) (*unstructured.Unstructured, error) {
	decoded, err := manifest.Decode(x.Object.GetContent().GetData())
	if err != nil {
		return nil, problem.New(problem.Invalid, "%w", err)
	}
	if x.secret() {
		if err := checkSecretData(decoded.Object); err != nil {
			return nil, err
		}
	}
	wanted := &decoded.Unstructured
	wanted.SetName(x.Name)
	// A chart that copies an object with lookup brings these along.
	wanted.SetManagedFields(nil)
	wanted.SetUID("")
	wanted.SetResourceVersion("")
	for field, more := range map[string]map[string]string{"labels": x.Labels, "annotations": x.Annotations} {
		addStrings(wanted, field, more)
	}
	if err := x.holdAssigned(ctx, wanted); err != nil {
		return nil, err
	}
	if x.Live == nil {
		return wanted, nil
	}
	wanted.SetUID(x.Live.UID)
	wanted.SetResourceVersion(x.Live.ResourceVersion)
	if err := x.holdReplicas(ctx, wanted); err != nil {
		return nil, err
	}
	return wanted, x.holdFields(ctx, wanted)
}

// addStrings leaves entries that are not strings for Kubernetes to refuse.
func addStrings(object *unstructured.Unstructured, field string, more map[string]string) {
	metadata, ok := object.Object["metadata"].(map[string]any)
	if !ok || len(more) == 0 {
		return
	}
	entries := map[string]any{}
	if own, ok := metadata[field].(map[string]any); ok {
		maps.Copy(entries, own)
	}
	for key, value := range more {
		entries[key] = value
	}
	metadata[field] = entries
}

// holdReplicas sends an autoscaled workload its live replica count, wherever
// the write would otherwise set or reset it.
func (x *write) holdReplicas(ctx context.Context, wanted *unstructured.Unstructured) error {
	declared, _, _ := unstructured.NestedFieldNoCopy(wanted.Object, "spec", "replicas")
	spec, hasSpec := wanted.Object["spec"].(map[string]any)
	if x.Autoscaled == nil || !hasSpec || declared == nil && !x.Options.GetForceReplace() && !fields.OwnsSpec(x.Live, "replicas") {
		return nil
	}
	if autoscaled, err := x.Autoscaled(ctx); err != nil || !autoscaled {
		return err
	}
	current, err := live.Whole(ctx, x.Kube, x.Address)
	if current == nil {
		return err
	}
	if count, found, _ := unstructured.NestedInt64(current.Object, "spec", "replicas"); found {
		spec["replicas"], x.scaled = count, declared != nil && declared != any(count)
	}
	return nil
}

// holdAssigned leaves to the cluster the class and the volume of a claim that
// has null for them. Applied again, the null would clear what can't be changed.
func (x *write) holdAssigned(ctx context.Context, wanted *unstructured.Unstructured) error {
	spec, hasSpec := wanted.Object["spec"].(map[string]any)
	if !hasSpec || x.Resource.GroupKind().String() != "PersistentVolumeClaim" {
		return nil
	}
	for _, field := range []string{"storageClassName", "volumeName"} {
		if value, declared := spec[field]; !declared || value != nil {
			continue
		}
		delete(spec, field)
		// A field that Helm applied as null is ours, and goes if it is left out.
		if x.Live == nil || !fields.OwnsSpec(x.Live, field) {
			continue
		}
		current, err := live.Whole(ctx, x.Kube, x.Address)
		if current == nil {
			return err
		}
		if assigned, found, _ := unstructured.NestedString(current.Object, "spec", field); found {
			spec[field] = assigned
		}
	}
	return nil
}
