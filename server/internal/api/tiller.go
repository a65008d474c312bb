package api

import (
	"context"
	"fmt"
	"maps"
	"slices"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/tiller"
)

// listTillers is ListAdoptable for Helm 2, in whose records alone a release's
// namespace is found.
func (s *Releases) listTillers(ctx context.Context, target module.Reader, req *flotillav1.ListAdoptableRequest) (*flotillav1.ListAdoptableResponse, error) {
	storage, err := tiller.Open(target, req.GetTiller())
	if err != nil {
		return nil, err
	}
	rights, home := access.Of(ctx), &flotillav1.ReleaseRef{Cluster: req.GetCluster(), Namespace: storage.Namespace, Name: "tiller"}
	mandate, err := rights.Mandate(home)
	if err != nil {
		return nil, err
	}
	storage.For, storage.Caller = home, confine.Caller(mandate, "")
	revisions, err := storage.Revisions(ctx, "")
	if err != nil {
		return nil, err
	}
	list := &flotillav1.ListAdoptableResponse{}
	for _, name := range slices.Sorted(maps.Keys(revisions)) {
		newest, _, err := storage.Read(ctx, name, slices.Max(revisions[name]))
		if problem.Is(err, problem.Invalid) {
			list.Warnings = append(list.Warnings, fmt.Sprintf("%v; release %q is left out", err, name))
			continue
		} else if err != nil {
			return nil, err
		}
		ref := &flotillav1.ReleaseRef{Cluster: req.GetCluster(), Namespace: newest.GetRelease().GetNamespace(), Name: name}
		if newest.GetStatus() == release.Uninstalled || req.GetNamespace() != "" && req.GetNamespace() != ref.GetNamespace() || !rights.Views(ref) {
			continue
		}
		entry, err := s.Ledger.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		// Tiller's records still say "deployed" of a release that was adopted and
		// has been uninstalled since. Its fence remains.
		if entry.Value.GetFence().GetCounter() == 0 && len(entry.Value.GetHistory().GetRevisions()) == 0 {
			list.Releases = append(list.Releases, ref)
		}
	}
	return list, nil
}
