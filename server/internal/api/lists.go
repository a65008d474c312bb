package api

import (
	"cmp"
	"context"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// narrowed checks the cluster that a list is narrowed to, if it is.
func narrowed(rights *access.Rights, cluster string) error {
	if rights.Everywhere(access.Viewer) || cluster == "" {
		return nil
	}
	return rights.Enter(cluster)
}

// ListReleases returns the latest revision of each release.
func (s *Releases) ListReleases(ctx context.Context, req *flotillav1.ListReleasesRequest) (*flotillav1.ListReleasesResponse, error) {
	rights := access.Of(ctx)
	if err := narrowed(rights, req.GetCluster()); err != nil {
		return nil, err
	}
	page, err := s.Ledger.List(ctx, req, rights.Views)
	for _, revision := range page.GetReleases() {
		withholdRevision(rights, revision)
	}
	// The releases of a removed cluster stay, but a misspelt name must not look like an empty cluster.
	if err == nil && len(page.GetReleases()) == 0 && req.GetCluster() != "" {
		_, err = s.Clusters.Get(ctx, req.GetCluster())
	}
	return page, err
}

// ListAdoptable lists the releases in a cluster that only Helm knows.
func (s *Releases) ListAdoptable(ctx context.Context, req *flotillav1.ListAdoptableRequest) (*flotillav1.ListAdoptableResponse, error) {
	rights := access.Of(ctx)
	if err := rights.Enter(req.GetCluster()); err != nil {
		return nil, err
	}
	target, err := s.Clusters.Connect(ctx, req.GetCluster())
	if err != nil {
		return nil, err
	}
	if req.GetTiller() != nil {
		return s.listTillers(ctx, target, req)
	}
	marks, err := currentMarks(ctx, target, req.GetNamespace())
	if err != nil {
		return nil, err
	}
	list := &flotillav1.ListAdoptableResponse{}
	for _, mark := range marks {
		ref := &flotillav1.ReleaseRef{Cluster: req.GetCluster(), Namespace: mark.GetNamespace(), Name: mark.GetName()}
		if !rights.Views(ref) {
			continue
		}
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
