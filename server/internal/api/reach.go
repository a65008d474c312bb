package api

import (
	"context"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// latestReach returns that of a release's latest revision, if it matters to the caller.
func latestReach(ctx context.Context, ledger *release.Ledger, ref *flotillav1.ReleaseRef) ([]string, error) {
	if access.Of(ctx).Role(ref.GetCluster(), confine.Cluster) >= access.Deployer {
		return nil, nil
	}
	entry, err := ledger.Get(ctx, ref)
	return confine.Reach(release.Latest(entry.Value.GetHistory())), err
}

// mayHold fails unless the caller may keep others from changing a release, which
// takes the right to change all of it.
func mayHold(ctx context.Context, ledger *release.Ledger, ref *flotillav1.ReleaseRef) error {
	reach, err := latestReach(ctx, ledger, ref)
	if err != nil {
		return err
	}
	return access.Of(ctx).NeedReach(access.Deployer, ref, reach)
}
