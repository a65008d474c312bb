package operation

import (
	"context"
	"maps"
	"slices"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const pageSize = 100

// List returns a page of the visible releases' operations, newest first.
func (e *Engine) List(ctx context.Context, req *flotillav1.ListOperationsRequest, visible func(*flotillav1.ReleaseRef) bool) (*flotillav1.ListOperationsResponse, error) {
	ref, after := req.GetRelease(), req.GetPageToken()
	size := paging.Size(req.GetPageSize(), pageSize)
	found := map[string]*flotillav1.Operation{}
	add := func(operation *flotillav1.Operation) bool {
		key := paging.NewestFirst(operation.GetAccepted().AsTime(), operation.GetId())
		wanted := key > after && (ref.GetName() == "" || ref.GetName() == operation.GetRelease().GetName()) && (!req.GetUnfinishedOnly() || !final(operation))
		if wanted = wanted && visible(operation.GetRelease()); wanted {
			found[key] = summary(operation)
		}
		return wanted
	}

	// Operations move from releases to the archive, so in this order none is missed.
	for entry, err := range e.parts.Ledger.Busy(ctx, ref.GetCluster(), ref.GetNamespace()) {
		if err != nil {
			return nil, err
		}
		for _, operation := range slices.Concat(Unfinished(entry.Value), entry.Value.GetFinished()) {
			add(operation)
		}
	}
	if !req.GetUnfinishedOnly() {
		archived := 0
		for entry, err := range e.archive.byTime.All(ctx, store.Query{Index: store.Index{Cluster: ref.GetCluster(), Namespace: ref.GetNamespace()}, After: after}) {
			if err != nil {
				return nil, err
			}
			if add(entry.Value) {
				archived++
			}
			if archived > size {
				break
			}
		}
	}

	page := &flotillav1.ListOperationsResponse{}
	keys := slices.Sorted(maps.Keys(found))
	if len(keys) > size {
		keys, page.NextPageToken = keys[:size], keys[size-1]
	}
	for _, key := range keys {
		page.Operations = append(page.Operations, found[key])
	}
	return page, nil
}
