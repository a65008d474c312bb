package local

import (
	"context"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/snapshot"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

var _ module.Cluster = (*Module)(nil)

// Inspect returns the current state of the cluster and of a release in it, in
// one round of requests. Without a release it reads only the capabilities.
func (m *Module) Inspect(ctx context.Context, req *modulev1.InspectRequest) (*modulev1.Inspection, error) {
	inspection, release := &modulev1.Inspection{ChecksBasis: true}, req.GetRelease()
	if release.GetName() != "" {
		if err := checkNamed(release); err != nil {
			return nil, err
		}
		if err := m.scope.Release(ctx, release); err != nil {
			return nil, err
		}
	}
	reads, ctx := errgroup.WithContext(m.snapshots.Join(ctx, req.GetSnapshot()))
	start := func(read func() error) { reads.Go(func() error { return parallel.Safely(read) }) }
	if req.GetCapabilities() {
		start(func() error {
			capabilities, err := snapshot.Share(ctx, "capabilities", func() (*modulev1.Capabilities, error) { return m.kube.Capabilities(ctx) })
			if capabilities.GetDigest() == req.GetKnownCapabilities() {
				capabilities = &modulev1.Capabilities{Digest: capabilities.GetDigest()}
			}
			inspection.Capabilities = proto.CloneOf(capabilities)
			return err
		})
	}
	if release.GetName() != "" {
		start(func() (err error) {
			inspection.HelmRecords, err = records.Store{Kube: m.kube}.List(ctx, release)
			return err
		})
		start(func() error {
			journal, err := m.journals.Read(ctx, release)
			inspection.Fence, inspection.Revision = journal.GetFence(), journal.GetRevision()
			inspection.Disturbed, inspection.Disturbances = journal.GetDisturbed(), journal.GetDisturbances()
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return inspection, nil
}

// ReadHelmRecord returns one of Helm's records, or problem.NotFound.
func (m *Module) ReadHelmRecord(ctx context.Context, req *modulev1.ReadHelmRecordRequest) (*modulev1.StoredHelmRecord, error) {
	if err := checkNamed(req.GetRelease()); err != nil {
		return nil, err
	}
	if err := m.scope.Release(ctx, req.GetRelease()); err != nil {
		return nil, err
	}
	ctx, err := m.scope.Act(ctx, req.GetRelease(), req.GetCaller())
	if err != nil {
		return nil, err
	}
	return records.Store{Kube: m.kube}.Read(ctx, req.GetRelease(), req.GetRevision())
}

// checkNamed keeps an empty namespace from meaning all of them.
func checkNamed(release *flotillav1.ReleaseRef) error {
	if release.GetNamespace() == "" || release.GetName() == "" {
		return problem.New(problem.Invalid, "a release needs a namespace and a name")
	}
	return nil
}
