package ready

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Established waits until the named CRDs are established, and returns a
// discovery that has every version they serve.
func (w Waiter) Established(ctx context.Context, names []string) (*kube.Discovery, error) {
	w = w.serial()
	deadline := time.Now().Add(w.timeout())
	crds := kube.Builtin("apiextensions.k8s.io", "customresourcedefinitions", "CustomResourceDefinition", false)
	targets := make([]Target, len(names))
	for i, name := range names {
		targets[i] = Target{Resource: crds, Name: name}
	}

	var mu sync.Mutex
	defined := map[string][]*modulev1.Kind{}
	assessor := &Assessor{Kube: w.Kube}
	states, err := w.await(ctx, targets, goal{judge: func(ctx context.Context, target Target, live metav1.Object, last state) state {
		crd, exists := live.(*unstructured.Unstructured)
		if !exists {
			return state{standing: doomed, health: missing, message: "Not found"}
		}
		mu.Lock()
		defined[target.Name] = (&manifest.Object{Unstructured: *crd}).DefinedKinds()
		mu.Unlock()
		return assessor.judge(ctx, target, live, last)
	}})
	if err := w.explain(ctx, problem.NotReady, "established", targets, states, err); err != nil {
		return nil, err
	}
	return w.discoverable(ctx, slices.Concat(slices.Collect(maps.Values(defined))...), deadline)
}

// discoverable asks until discovery, which can't be watched, has caught up. That
// takes milliseconds.
func (w Waiter) discoverable(ctx context.Context, kinds []*modulev1.Kind, deadline time.Time) (*kube.Discovery, error) {
	for delay := 5 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		discovery, err := w.Kube.Discover(ctx)
		if err != nil {
			return nil, err
		}
		lacking := slices.IndexFunc(kinds, func(k *modulev1.Kind) bool {
			_, err := discovery.Resolve(schema.GroupKind{Group: k.GetGroup(), Kind: k.GetKind()}, k.GetVersion())
			return err != nil
		})
		if lacking < 0 {
			return discovery, nil
		}
		if k := kinds[lacking]; time.Now().After(deadline) {
			return nil, problem.New(problem.NotReady, "%w after %s: the CRD of %s is established, but the cluster does not list it in %s/%s; look at the APIService of that group",
				ErrTimeout, w.timeout(), k.GetKind(), k.GetGroup(), k.GetVersion())
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, interrupted(ctx)
		}
	}
}
