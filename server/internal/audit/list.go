package audit

import (
	"cmp"
	"context"
	"slices"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const pageSize = 100

// List returns a page of the visible entries, newest first.
func (l *Log) List(ctx context.Context, req *flotillav1.ListAuditEntriesRequest, visible func(*flotillav1.AuditEntry) bool) (*flotillav1.ListAuditEntriesResponse, error) {
	after, err := paging.After(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	query := store.Query{Index: indexOf("", req.GetNamespace()), After: after}
	if len(req.GetClusters()) == 1 {
		query.Index = indexOf(req.GetClusters()[0], req.GetNamespace())
	}
	if until := req.GetUntil(); until != nil {
		query.After = max(query.After, paging.NewestFirst(until.AsTime(), ""))
	}
	l.flush(ctx)

	page, size := &flotillav1.ListAuditEntriesResponse{}, paging.Size(req.GetPageSize(), pageSize)
	var last string
	for stored, err := range l.entries.All(ctx, query) {
		entry := stored.Value
		switch {
		case err != nil:
			return nil, err
		// An entry that began earlier may have gone on counting.
		case entry.GetTime().AsTime().Add(window).Before(req.GetSince().AsTime()):
			return page, nil
		case !matches(req, entry) || !visible(entry):
		case len(page.GetEntries()) == size:
			page.NextPageToken = paging.Token(last)
			return page, nil
		default:
			page.Entries, last = append(page.Entries, entry), stored.Key
		}
	}
	return page, nil
}

func matches(req *flotillav1.ListAuditEntriesRequest, entry *flotillav1.AuditEntry) bool {
	return cmp.Or(req.GetUser(), entry.GetUser()) == entry.GetUser() &&
		cmp.Or(req.GetNamespace(), entry.GetNamespace()) == entry.GetNamespace() &&
		cmp.Or(req.GetRelease(), entry.GetRelease()) == entry.GetRelease() &&
		cmp.Or(req.GetOutcome(), entry.GetOutcome()) == entry.GetOutcome() &&
		(len(req.GetClusters()) == 0 || slices.Contains(req.GetClusters(), entry.GetCluster())) &&
		!cmp.Or(entry.GetLastTime(), entry.GetTime()).AsTime().Before(req.GetSince().AsTime())
}
