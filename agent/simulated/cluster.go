// Package simulated is a fleet of agents in one process, for measuring a server.
// Their sessions are the agent's own code on real connections. Their clusters are
// maps, which answer as the executor does but run nothing and are ready at once.
//
// No shipped program links it, and it is no part of the public API. It is outside
// internal only so that its command can be in e2e, which `go install` leaves out.
package simulated

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// cluster is a module.Cluster in memory.
type cluster struct {
	capabilities *modulev1.Capabilities
	contents     *contents

	mu       sync.Mutex
	releases map[types.NamespacedName]*release
	watches  map[*watch]bool
	// commands counts those that were carried out, and not their repetitions.
	commands int
}

// release is a journal, Helm's records and the live objects. What its fields
// point to is replaced, never changed, so an answer may share it.
type release struct {
	fence     *modulev1.Fence
	commandID string
	result    *modulev1.Result
	revision  int32
	records   []*modulev1.HelmRecordInfo
}

func nameOf(ref *flotillav1.ReleaseRef) types.NamespacedName {
	return types.NamespacedName{Namespace: ref.GetNamespace(), Name: ref.GetName()}
}

func (c *cluster) find(ref *flotillav1.ReleaseRef) release {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.releases[nameOf(ref)]; r != nil {
		return *r
	}
	return release{}
}

// live returns the digest of what an object was last given, or "" if it is absent.
func (r *release) live(ref *flotillav1.ObjectRef) string {
	items, id := r.result.GetInventory().GetItems(), manifest.IDOf(ref)
	if i := slices.IndexFunc(items, func(item *modulev1.Item) bool { return manifest.IDOf(item.GetRef()) == id }); i >= 0 {
		return items[i].GetDigest()
	}
	return ""
}

func (r *release) newest() *modulev1.HelmRecordInfo {
	if len(r.records) == 0 {
		return nil
	}
	return r.records[len(r.records)-1]
}

func (c *cluster) Inspect(_ context.Context, req *modulev1.InspectRequest) (*modulev1.Inspection, error) {
	r := c.find(req.GetRelease())
	inspection := &modulev1.Inspection{Fence: r.fence, Revision: r.revision, HelmRecords: r.records}
	if req.GetCapabilities() {
		if inspection.Capabilities = c.capabilities; req.GetKnownCapabilities() == c.capabilities.GetDigest() {
			inspection.Capabilities = &modulev1.Capabilities{Digest: c.capabilities.GetDigest()}
		}
	}
	return inspection, nil
}

func (c *cluster) Status(_ context.Context, req *modulev1.StatusRequest, _ module.Events) (*modulev1.StatusResult, error) {
	r, result := c.find(req.GetRelease()), &modulev1.StatusResult{}
	for _, item := range req.GetObjects().GetItems() {
		status := &flotillav1.ObjectStatus{Ref: item.GetRef(), Version: item.GetVersion(), Health: flotillav1.Health_HEALTH_READY}
		if r.live(item.GetRef()) == "" {
			status.Health = flotillav1.Health_HEALTH_MISSING
		}
		result.Objects = append(result.Objects, status)
	}
	return result, nil
}

// Lookup finds nothing, as a chart does before its first install.
func (*cluster) Lookup(context.Context, *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
	return &modulev1.LookupResult{}, nil
}

// ReadHelmRecord fails: a server asks only for a record that it did not write.
func (*cluster) ReadHelmRecord(context.Context, *modulev1.ReadHelmRecordRequest) (*modulev1.StoredHelmRecord, error) {
	return nil, problem.New(problem.Invalid, "a simulated cluster keeps no content of Helm's records")
}
