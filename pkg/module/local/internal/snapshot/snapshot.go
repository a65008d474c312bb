// Package snapshot lets the calls of one plan share what they read. Outside a
// snapshot, which travels in a context, nothing is shared.
package snapshot

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

const (
	// lifetime is how long reads are kept. A plan that takes longer makes them again.
	lifetime = 5 * time.Second
	// These two bound the memory: the snapshots at one time, and the listed objects of each.
	maxSnapshots, maxObjects = 4, 4000
	// crowd is how many calls must want something of a collection for a list to pay.
	crowd = 4
)

// Set is the snapshots of one cluster. The zero value is ready.
type Set struct {
	mu   sync.Mutex
	byID map[string]*snapshot
}

type snapshot struct {
	// reads has a *reading for each actor and thing read.
	reads   sync.Map
	objects atomic.Int64
}

type reading[T any] struct {
	asks  atomic.Int64
	begun atomic.Bool
	// done is closed once value is set, or is known to stay nil.
	done  chan struct{}
	value *T
}

type key struct{}

// Join returns a context in the snapshot with an ID, unless that is empty.
func (s *Set) Join(ctx context.Context, id string) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id != "" && s.byID[id] == nil && len(s.byID) < maxSnapshots {
		if s.byID == nil {
			s.byID = map[string]*snapshot{}
		}
		s.byID[id] = &snapshot{}
		time.AfterFunc(lifetime, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.byID, id)
		})
	}
	return context.WithValue(ctx, key{}, s.byID[id])
}

func find[T any](ctx context.Context, what string) (*snapshot, *reading[T]) {
	s, _ := ctx.Value(key{}).(*snapshot)
	if s == nil {
		return nil, nil
	}
	found, _ := s.reads.LoadOrStore(fmt.Sprintf("%q %s", kube.ActorOf(ctx), what), &reading[T]{done: make(chan struct{})})
	return s, found.(*reading[T])
}

// once has the first caller read, and the others wait for it.
func (r *reading[T]) once(ctx context.Context, read func() *T) *T {
	if !r.begun.Swap(true) {
		defer close(r.done)
		r.value = read()
		return r.value
	}
	select {
	case <-r.done:
		return r.value
	case <-ctx.Done():
		return nil
	}
}

// Share returns the result of the first read of something, which must not be
// changed. If that failed, each caller reads for itself.
func Share[T any](ctx context.Context, what string, read func() (T, error)) (value T, err error) {
	_, r := find[T](ctx, what)
	if r == nil {
		return read()
	}
	shared := r.once(ctx, func() *T {
		if value, err = read(); err != nil {
			return nil
		}
		return &value
	})
	switch {
	case shared != nil:
		return *shared, nil
	case err != nil:
		return value, err
	}
	return read()
}

// List returns copies of the wanted objects' metadata, from one list for all
// callers. Unless ok, the caller must read for itself: there is no snapshot, or
// few have asked, or the collection is large or can't be listed.
func List(ctx context.Context, c *kube.Client, resource schema.GroupVersionResource, namespace, labels string,
	wanted func(*metav1.PartialObjectMetadata) bool,
) (items []metav1.PartialObjectMetadata, ok bool) {
	s, r := find[metav1.PartialObjectMetadataList](ctx, fmt.Sprintf("%q in %q with %q", resource, namespace, labels))
	if r == nil || r.asks.Add(1) < crowd {
		return nil, false
	}
	list := r.once(ctx, func() *metav1.PartialObjectMetadataList {
		if s.objects.Load() >= maxObjects {
			return nil
		}
		page, err := kube.Fetch(ctx, c, func(ctx context.Context) (*metav1.PartialObjectMetadataList, error) {
			return c.Metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: labels, Limit: kube.PageSize})
		})
		if err != nil || page.Continue != "" || s.objects.Add(int64(len(page.Items))) > maxObjects {
			return nil
		}
		return page
	})
	if list == nil {
		return nil, false
	}
	for i := range list.Items {
		if item := &list.Items[i]; wanted(item) {
			items = append(items, *item.DeepCopy())
		}
	}
	return items, true
}
