package execute

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

var autoscalerKind = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}

// autoscaler is what matters here of an HPA, at any version.
type autoscaler struct {
	Metadata struct{ Name string }
	Spec     struct {
		ScaleTargetRef struct{ APIVersion, Kind, Name string }
	}
}

// autoscalers holds the HPAs of each namespace that has been asked about.
type autoscalers struct {
	sync.Mutex
	read map[string]map[string]autoscaler
}

// autoscaled reports whether an HPA targets the workload once the command is done.
func (r *run) autoscaled(ctx context.Context, id manifest.ID) (bool, error) {
	cache := &r.autoscalers
	cache.Lock()
	defer cache.Unlock()
	if cache.read[id.Namespace] == nil {
		autoscalers, err := r.readAutoscalers(ctx, id.Namespace)
		if err != nil {
			return false, err
		}
		cache.read[id.Namespace] = autoscalers
	}
	for _, a := range cache.read[id.Namespace] {
		target := a.Spec.ScaleTargetRef
		group := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).Group
		if target.Kind == id.Kind && target.Name == id.Name && (group == id.Group || target.APIVersion == "") {
			return true, nil
		}
	}
	return false, nil
}

// readAutoscalers returns a namespace's HPAs by name: the chart's, and the live
// ones that the command neither changes nor prunes.
func (r *run) readAutoscalers(ctx context.Context, namespace string) (map[string]autoscaler, error) {
	resource := kube.Builtin(autoscalerKind.Group, "horizontalpodautoscalers", autoscalerKind.Kind, true)
	var list struct{ Items []autoscaler }
	body, err := r.Kube.Read(ctx, r.Kube.Request(http.MethodGet, resource, namespace, ""))
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	// Without the right to list them, only the chart's own are known.
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return nil, kube.Problem(err, "listing the autoscalers of namespace %s", namespace)
	}
	autoscalers := map[string]autoscaler{}
	for _, a := range list.Items {
		autoscalers[a.Metadata.Name] = a
	}
	for _, item := range r.unwanted() {
		if id := manifest.IDOf(item.GetRef()); id.GroupKind == autoscalerKind && id.Namespace == namespace {
			delete(autoscalers, id.Name)
		}
	}
	for _, e := range r.entries {
		var a autoscaler
		// One that is malformed is refused when it is written.
		if e.id.GroupKind == autoscalerKind && e.id.Namespace == namespace && json.Unmarshal(e.object.GetContent().GetData(), &a) == nil {
			autoscalers[e.id.Name] = a
		}
	}
	return autoscalers, nil
}
