package live

import (
	"context"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/snapshot"
)

// getCost is about how many listed objects cost the API server as much as one get.
const getCost = 50

// Sighting is what a survey learned of an object.
type Sighting struct {
	Meta *Meta
	// Err is set if the object could not be read, and so may or may not exist.
	Err error
}

// Survey reads objects with one list for each kind and namespace, and with gets
// where a list is forbidden or would cost more. It has a sighting for every
// address, and fails only if it is interrupted.
func Survey(ctx context.Context, c *kube.Client, limit int, addresses []Address) (map[Address]Sighting, error) {
	collections := map[Address]map[string]bool{}
	for _, a := range addresses {
		collection := Address{Resource: a.Resource, Namespace: a.Namespace}
		if collections[collection] == nil {
			collections[collection] = map[string]bool{}
		}
		collections[collection][a.Name] = true
	}
	s := &survey{kube: c, seen: make(map[Address]Sighting, len(addresses))}
	err := parallel.Together(ctx, limit, slices.Collect(maps.Keys(collections)), func(ctx context.Context, collection Address) error {
		return s.list(ctx, collection, collections[collection])
	})
	if err != nil {
		return nil, err
	}
	return s.seen, parallel.Together(ctx, limit, s.unlisted, s.get)
}

type survey struct {
	kube *kube.Client

	mu       sync.Mutex
	seen     map[Address]Sighting
	unlisted []Address
}

func (s *survey) note(a Address, sighting Sighting) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen[a] = sighting
}

func (s *survey) get(ctx context.Context, a Address) error {
	meta, err := Get(ctx, s.kube, a)
	if parallel.Interrupted(err) {
		return err
	}
	s.note(a, Sighting{meta, err})
	return nil
}

// list has no label selector, which would hide just the objects that are not
// the release's to write.
func (s *survey) list(ctx context.Context, collection Address, names map[string]bool) error {
	at := func(name string) Address { return Address{collection.Resource, collection.Namespace, name} }
	noteAll := func(items []Meta, last bool) {
		for _, item := range items {
			if names[item.Name] {
				delete(names, item.Name)
				s.note(at(item.Name), Sighting{Meta: &item})
			}
		}
		if last {
			for name := range names {
				s.note(at(name), Sighting{})
			}
		}
	}
	wanted := func(item *Meta) bool { return names[item.Name] }
	if items, ok := snapshot.List(ctx, s.kube, collection.Resource.GroupVersionResource, collection.Namespace, "", wanted); ok {
		noteAll(items, true)
		return nil
	}
	if len(names) == 1 {
		return s.get(ctx, at(slices.Collect(maps.Keys(names))[0]))
	}
	options := metav1.ListOptions{Limit: kube.PageSize}
	for worthwhile := collection.Resource.Listable; worthwhile; {
		page, err := kube.Fetch(ctx, s.kube, func(ctx context.Context) (*metav1.PartialObjectMetadataList, error) {
			return collection.Client(s.kube).List(ctx, options)
		})
		if err := kube.Problem(err, "listing %s", collection.Resource.Resource); parallel.Interrupted(err) {
			return err
		}
		if apierrors.IsNotFound(err) {
			page = &metav1.PartialObjectMetadataList{}
		} else if err != nil {
			break
		}
		options.Continue = page.Continue
		if noteAll(page.Items, page.Continue == ""); page.Continue == "" {
			return nil
		}
		worthwhile = len(names) > 0 && (page.RemainingItemCount == nil || *page.RemainingItemCount <= int64(len(names)*getCost))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range names {
		s.unlisted = append(s.unlisted, at(name))
	}
	return nil
}
