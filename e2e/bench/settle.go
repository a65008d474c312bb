package bench

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// awaitServed waits until discovery lists what a CRD of this name defines.
func (p *plane) awaitServed(ctx context.Context, crd string) error {
	resource, group, _ := strings.Cut(crd, ".")
	return wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, 2*time.Minute, false, func(context.Context) (bool, error) {
		_, lists, _ := p.Client.Discovery().ServerGroupsAndResources()
		return slices.ContainsFunc(lists, func(list *metav1.APIResourceList) bool {
			return strings.HasPrefix(list.GroupVersion, group+"/") &&
				slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource })
		}), nil
	})
}

// settle waits, for a while at most, until control planes have finished what
// earlier work left them, such as an OpenAPI document for new CRDs. That would
// otherwise be counted against whichever tool came next.
func settle(ctx context.Context, planes ...*plane) {
	const step, busy = 100 * time.Millisecond, 15 * time.Millisecond
	last := tool{}.meters(planes).planes
	_ = wait.PollUntilContextTimeout(ctx, step, 10*time.Second, false, func(context.Context) (bool, error) {
		now := tool{}.meters(planes).planes
		used := now - last
		last = now
		return used < busy*time.Duration(len(planes)), nil
	})
}
