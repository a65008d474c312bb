package sweep

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
)

// pageSize bounds the metadata that a sweep holds, with its managed fields, to a few MB.
const pageSize = 250

// patience is how long a sweep waits for a kind whose API is failing.
const patience = 2 * time.Second

// digest stands for the state of a release's doubtful objects. It is a sum, so
// their order doesn't matter.
type digest uint64

// sought is an object of a release that has not been found yet.
type sought struct {
	release types.NamespacedName
	*object
}

// state returns 0 for an object that is as it was applied. Otherwise it returns
// what changes with the object, and as far as metadata tells not with its status.
func (s sought) state(meta *live.Meta) digest {
	sum := fnv.New64a()
	switch {
	case meta == nil:
	case !fields.Drifted(s.observed, meta):
		return 0
	case meta.Generation > 0:
		fmt.Fprint(sum, meta.UID, meta.Generation, meta.Labels, meta.Annotations)
	default:
		fmt.Fprint(sum, meta.UID, meta.ResourceVersion)
	}
	fmt.Fprint(sum, s.kind.Value().GroupKind(), s.NamespacedName)
	return digest(sum.Sum64())
}

// inspect returns each release's digest.
func inspect(ctx context.Context, c *kube.Client, subjects map[types.NamespacedName]*subject) (map[types.NamespacedName]digest, error) {
	kinds := map[schema.GroupVersionKind][]sought{}
	for name, s := range subjects {
		for i, o := range s.objects {
			kinds[o.kind.Value()] = append(kinds[o.kind.Value()], sought{name, &s.objects[i]})
		}
	}
	if len(kinds) == 0 {
		return nil, nil
	}
	discovery, err := c.Discover(ctx)
	if err != nil {
		return nil, err
	}
	digests := map[types.NamespacedName]digest{}
	for kind, objects := range kinds {
		// Two releases have one object after --take-ownership.
		missing := make(map[types.NamespacedName][]sought, len(objects))
		for _, o := range objects {
			missing[o.NamespacedName] = append(missing[o.NamespacedName], o)
		}
		resource, err := discovery.ResolveAny(kind.GroupKind(), kind.Version)
		if err == nil {
			err = find(kube.WithPatience(ctx, patience), c, resource, missing, func(meta *live.Meta) {
				name := types.NamespacedName{Namespace: meta.Namespace, Name: meta.Name}
				for _, o := range missing[name] {
					digests[o.release] += o.state(meta)
				}
				delete(missing, name)
			})
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// A kind that can't be read now, such as one of a dead aggregated API, holds up no other.
		if err != nil && !errors.Is(err, kube.ErrNotServed) {
			continue
		}
		for _, objects := range missing {
			for _, o := range objects {
				digests[o.release] += o.state(nil)
			}
		}
	}
	return digests, nil
}

// find visits at least those of the wanted objects that still have Helm's label.
func find(ctx context.Context, c *kube.Client, resource kube.Resource, wanted map[types.NamespacedName][]sought, visit func(*live.Meta)) error {
	if resource.Listable {
		err := list(ctx, c, live.Address{Resource: resource}, manifest.ManagedByLabel+"="+manifest.ManagedByValue, visit)
		if err = kube.Problem(err, "listing %s", resource.Resource); err == nil || parallel.Interrupted(err) {
			return err
		}
	}
	// The module's rights may end at some namespaces.
	var addresses []live.Address
	for name := range wanted {
		addresses = append(addresses, live.Address{Resource: resource, Namespace: name.Namespace, Name: name.Name})
	}
	seen, err := live.Survey(ctx, c, 1, addresses)
	for _, sighting := range seen {
		if sighting.Meta != nil {
			visit(sighting.Meta)
		}
	}
	return err
}

func list(ctx context.Context, c *kube.Client, collection live.Address, selector string, visit func(*live.Meta)) error {
	options := metav1.ListOptions{LabelSelector: selector, Limit: pageSize}
	for {
		page, err := kube.Fetch(ctx, c, func(ctx context.Context) (*metav1.PartialObjectMetadataList, error) {
			return collection.Client(c).List(ctx, options)
		})
		if err != nil {
			return err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nil
		}
	}
}
