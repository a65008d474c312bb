package execute

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/internal/digest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
)

// restartedAt is the annotation of `kubectl rollout restart`.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// workload is one of a Restart step, as it is now.
type workload struct {
	ref *flotillav1.ObjectRef
	at  live.Address
	// object is nil, and template empty, if it does not exist.
	object   *unstructured.Unstructured
	template string
}

func (r *run) readWorkloads(ctx context.Context, restart *modulev1.Restart) ([]*workload, error) {
	var workloads []*workload
	for _, ref := range restart.GetWorkloads() {
		workloads = append(workloads, &workload{ref: ref})
	}
	return workloads, parallel.Together(ctx, r.Concurrency, workloads, func(ctx context.Context, w *workload) error {
		id := manifest.IDOf(w.ref)
		resource, err := r.Kube.Resolve(ctx, id.GroupKind, "")
		if err != nil {
			return err
		}
		w.at = live.At(resource, id)
		if w.object, err = live.Whole(ctx, r.Kube, w.at); w.object == nil {
			return err
		}
		template, _, _ := unstructured.NestedFieldNoCopy(w.object.Object, "spec", "template")
		data, err := json.Marshal(template)
		w.template = digest.Of(data)
		return err
	})
}

// templates returns Progress.templates.
func (r *run) templates(ctx context.Context) (templates []string, err error) {
	i := slices.IndexFunc(r.steps, func(step *modulev1.Step) bool { return step.GetRestart() != nil })
	if i < 0 {
		return nil, nil
	}
	workloads, err := r.readWorkloads(ctx, r.steps[i].GetRestart())
	for _, w := range workloads {
		templates = append(templates, w.template)
	}
	return templates, err
}

// restart changes the Pod templates that nothing has changed since the command began.
func (r *run) restart(ctx context.Context, name string, restart *modulev1.Restart) error {
	workloads, err := r.readWorkloads(ctx, restart)
	if err != nil {
		return err
	}
	stamp := r.progress.GetStarted().AsTime().Format(time.RFC3339Nano)
	var due []*workload
	for i, w := range workloads {
		if w.object == nil || i >= len(r.progress.GetTemplates()) {
			continue
		}
		last, _, _ := unstructured.NestedString(w.object.Object, "spec", "template", "metadata", "annotations", restartedAt)
		if w.template == r.progress.GetTemplates()[i] || last == stamp {
			due = append(due, w)
		}
	}
	r.report.step(name, len(due))
	spec := map[string]any{"template": map[string]any{"metadata": map[string]any{"annotations": map[string]string{restartedAt: stamp}}}}
	return parallel.Together(ctx, r.Concurrency, due, func(ctx context.Context, w *workload) error {
		if strategy, _, _ := unstructured.NestedString(w.object.Object, "spec", "updateStrategy", "type"); strategy == "OnDelete" {
			r.report.warn("%s has the update strategy OnDelete: its Pods restart only when you delete them", w.at.ID())
		}
		err := r.writer.Amend(ctx, w.at, w.object.GetUID(), spec)
		if err == nil {
			r.report.announce(w.at.ID(), &flotillav1.ObjectResult{Action: restarted})
		}
		return err
	})
}
