package release

import (
	"cmp"
	"context"
	"encoding/base64"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	defaultPageSize = 500
	maxPageSize     = 5000
)

// List returns a page of the visible releases' latest revisions.
func (l *Ledger) List(ctx context.Context, req *flotillav1.ListReleasesRequest, visible func(*flotillav1.ReleaseRef) bool) (*flotillav1.ListReleasesResponse, error) {
	wanted, err := matcher(req)
	if err != nil {
		return nil, err
	}
	after, err := base64.RawURLEncoding.DecodeString(req.GetPageToken())
	if err != nil {
		return nil, problem.New(problem.Invalid, "the page token is not one that a list returned")
	}
	size := min(cmp.Or(max(int(req.GetPageSize()), 0), defaultPageSize), maxPageSize)
	query := store.Query{Index: store.Index{Cluster: req.GetCluster(), Namespace: req.GetNamespace()}, After: string(after)}

	page := &flotillav1.ListReleasesResponse{}
	for entry, err := range l.records.All(ctx, query) {
		if err != nil {
			return nil, err
		}
		history := entry.Value.GetHistory()
		latest := Latest(history).GetSummary()
		if latest == nil || history.GetPurged() || !wanted(latest) || !visible(entry.Value.GetRef()) {
			continue
		}
		if len(page.GetReleases()) == size {
			page.NextPageToken = base64.RawURLEncoding.EncodeToString([]byte(Key(page.GetReleases()[size-1].GetRelease())))
			break
		}
		latest.HookRuns = nil
		Flag(entry.Value)
		page.Releases = append(page.Releases, latest)
	}
	return page, nil
}

func matcher(req *flotillav1.ListReleasesRequest) (func(*flotillav1.Revision) bool, error) {
	filter, err := regexp.Compile(req.GetFilter())
	if err != nil {
		return nil, problem.New(problem.Invalid, "the filter is not a regular expression: %w", err)
	}
	selector, err := labels.Parse(req.GetSelector())
	if err != nil {
		return nil, problem.New(problem.Invalid, "the selector is not a label selector: %w", err)
	}
	return func(r *flotillav1.Revision) bool {
		return (len(req.GetStatuses()) == 0 || slices.Contains(req.GetStatuses(), r.GetStatus())) &&
			filter.MatchString(r.GetRelease().GetName()) &&
			(selector.Empty() || selector.Matches(labels.Set(helmrecord.Labels(r))))
	}, nil
}
