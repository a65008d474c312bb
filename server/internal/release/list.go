package release

import (
	"context"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
)

const pageSize = 500

// List returns a page of the visible releases' latest revisions.
func (l *Ledger) List(ctx context.Context, req *flotillav1.ListReleasesRequest, visible func(*flotillav1.ReleaseRef) bool) (*flotillav1.ListReleasesResponse, error) {
	wanted, err := matcher(req)
	if err != nil {
		return nil, err
	}
	after, err := paging.After(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	size := paging.Size(req.GetPageSize(), pageSize)
	page := &flotillav1.ListReleasesResponse{}
	for entry, err := range l.After(ctx, req.GetCluster(), req.GetNamespace(), after) {
		if err != nil {
			return nil, err
		}
		history := entry.Value.GetHistory()
		latest := Latest(history).GetSummary()
		if latest == nil || history.GetPurged() || !wanted(latest) || !visible(entry.Value.GetRef()) {
			continue
		}
		if len(page.GetReleases()) == size {
			page.NextPageToken = paging.Token(Key(page.GetReleases()[size-1].GetRelease()))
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
