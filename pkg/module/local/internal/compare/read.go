package compare

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
)

const (
	// worthListing is the fewest objects for which a list is made.
	worthListing = 3
	// pageSize is small, as whole objects may be large and are mostly not wanted.
	pageSize = 100
)

// Read returns whole objects, with a list for each kind and namespace that has
// several of them. One that does not exist is nil.
func Read(ctx context.Context, c *kube.Client, limit int, addresses []live.Address) (map[live.Address]*unstructured.Unstructured, error) {
	collections := map[live.Address]map[string]bool{}
	for _, a := range addresses {
		collection := live.Address{Resource: a.Resource, Namespace: a.Namespace}
		if collections[collection] == nil {
			collections[collection] = map[string]bool{}
		}
		collections[collection][a.Name] = true
	}
	var mu sync.Mutex
	objects := make(map[live.Address]*unstructured.Unstructured, len(addresses))
	keep := func(a live.Address, object *unstructured.Unstructured) {
		mu.Lock()
		defer mu.Unlock()
		objects[a] = object
	}
	err := parallel.Together(ctx, limit, slices.Collect(maps.Keys(collections)), func(ctx context.Context, collection live.Address) error {
		return list(ctx, c, collection, collections[collection], keep)
	})
	if err != nil {
		return nil, err
	}
	unlisted := slices.DeleteFunc(slices.Clone(addresses), func(a live.Address) bool { return objects[a] != nil })
	return objects, parallel.Together(ctx, limit, unlisted, func(ctx context.Context, a live.Address) error {
		object, err := live.Whole(ctx, c, a)
		keep(a, object)
		return err
	})
}

// list takes no more requests than the gets that it saves, and leaves those to
// report a refusal. Its selector leaves out Helm's records, which are large.
func list(ctx context.Context, c *kube.Client, collection live.Address, names map[string]bool, keep func(live.Address, *unstructured.Unstructured)) error {
	options := metav1.ListOptions{Limit: pageSize, LabelSelector: manifest.ManagedByLabel + "=" + manifest.ManagedByValue}
	for pages := 0; collection.Resource.Listable && len(names) >= worthListing+pages; pages++ {
		page, err := kube.Fetch(ctx, c, func(ctx context.Context) (*unstructured.UnstructuredList, error) {
			return c.Dynamic.Resource(collection.Resource.GroupVersionResource).Namespace(collection.Namespace).List(ctx, options)
		})
		if err := kube.Problem(err, "listing %s", collection.Resource.Resource); parallel.Interrupted(err) {
			return err
		}
		if page == nil {
			break
		}
		for _, item := range page.Items {
			if a := collection; names[item.GetName()] {
				a.Name = item.GetName()
				delete(names, a.Name)
				keep(a, &item)
			}
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			break
		}
	}
	return nil
}
