package api

import (
	"cmp"
	"context"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// ListReleases returns the latest revision of each release.
func (s *Releases) ListReleases(ctx context.Context, req *flotillav1.ListReleasesRequest) (*flotillav1.ListReleasesResponse, error) {
	page, err := s.Ledger.List(ctx, req)
	// The releases of a removed cluster stay, but a misspelt name must not look like an empty cluster.
	if err == nil && len(page.GetReleases()) == 0 && req.GetCluster() != "" {
		_, err = s.Clusters.Get(ctx, req.GetCluster())
	}
	return page, err
}

// ListAdoptable lists the releases in a cluster that only Helm knows.
func (s *Releases) ListAdoptable(ctx context.Context, req *flotillav1.ListAdoptableRequest) (*flotillav1.ListAdoptableResponse, error) {
	target, err := s.Clusters.Connect(ctx, req.GetCluster())
	if err != nil {
		return nil, err
	}
	marks, err := currentMarks(ctx, target, req.GetNamespace())
	if err != nil {
		return nil, err
	}
	list := &flotillav1.ListAdoptableResponse{}
	for _, mark := range marks {
		ref := &flotillav1.ReleaseRef{Cluster: req.GetCluster(), Namespace: mark.GetNamespace(), Name: mark.GetName()}
		entry, err := s.Ledger.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		if h := entry.Value.GetHistory(); mark.GetNewest() != nil && (len(h.GetRevisions()) == 0 || h.GetPurged()) {
			list.Releases = append(list.Releases, ref)
		}
	}
	slices.SortFunc(list.GetReleases(), func(a, b *flotillav1.ReleaseRef) int { return cmp.Compare(release.Key(a), release.Key(b)) })
	return list, nil
}

// currentMarks watches only until the first, complete, answer.
func currentMarks(ctx context.Context, target module.Reader, namespace string) ([]*modulev1.Mark, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var first *modulev1.Marks
	err := target.WatchMarks(ctx, &modulev1.MarksRequest{Namespace: namespace}, func(marks *modulev1.Marks) {
		first = cmp.Or(first, marks)
		stop()
	})
	if first == nil {
		return nil, err
	}
	return first.GetMarks(), nil
}
