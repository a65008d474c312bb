package installer

import (
	"context"
	"slices"
	"time"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	deployed = flotillav1.Status_STATUS_DEPLOYED

	// helmPatience is how long a pending record means that Helm is still at work.
	helmPatience  = 15 * time.Minute
	reachPatience = 20 * time.Second
)

// history is what Helm's records say of the release. The zero value has none.
type history struct {
	inspection *modulev1.Inspection
	newest     *modulev1.HelmRecordInfo
	// base is the revision that a change starts from: the deployed one or, if
	// the first install failed, the newest. It is nil after an uninstall.
	base    *flotillav1.Revision
	content *flotillav1.RevisionContent
}

func (h history) deployed() bool { return h.base.GetStatus() == deployed }

// settled reports whether nothing has been tried since the deployed revision.
func (h history) settled() bool { return h.deployed() && h.base.GetNumber() == h.newest.GetRevision() }

func (i *Installation) history(ctx context.Context) (h history, err error) {
	if i.module == nil {
		return h, problem.New(problem.Invalid, "%s has no Kubernetes cluster, so only Manifests works", i)
	}
	// The executor would wait a minute for a cluster that is away, which suits a
	// daemon but not someone who has named the wrong one.
	if err := i.kube.Discovery().RESTClient().Get().AbsPath("/version").Timeout(reachPatience).Do(ctx).Error(); err != nil {
		return h, failure(err, "reaching the Kubernetes cluster")
	}
	if h.inspection, err = i.module.Inspect(ctx, &modulev1.InspectRequest{Release: i.release, Capabilities: true}); err != nil {
		return h, err
	}
	records := h.inspection.GetHelmRecords()
	if len(records) == 0 {
		return h, nil
	}
	h.newest = records[len(records)-1]
	if helmrecord.ParseStatus(h.newest.GetStatus()) == flotillav1.Status_STATUS_UNINSTALLED {
		return h, nil
	}
	base := h.newest
	for _, record := range slices.Backward(records) {
		if helmrecord.ParseStatus(record.GetStatus()) == deployed {
			base = record
			break
		}
	}
	stored, err := i.module.ReadHelmRecord(ctx, &modulev1.ReadHelmRecordRequest{Release: i.release, Revision: base.GetRevision()})
	if err != nil {
		return h, err
	}
	if h.base, h.content, err = helmrecord.Decode(stored.GetData()); err != nil {
		return h, err
	}
	if name := h.base.GetChart().GetName(); name != i.chart {
		return h, problem.New(problem.Ownership, "release %s/%s is of chart %s, not %s: choose another namespace",
			i.release.GetNamespace(), i.release.GetName(), name, i.chart)
	}
	return h, nil
}

// checkIdle refuses to get in the way of Helm at work.
func (i *Installation) checkIdle(h history) error {
	if helmrecord.Pending(helmrecord.ParseStatus(h.newest.GetStatus())) && time.Since(h.newest.GetCreated().AsTime()) < helmPatience {
		return problem.New(problem.Conflict, "Helm is at work on %s (revision %d is %s): try again when it has finished",
			i, h.newest.GetRevision(), h.newest.GetStatus())
	}
	return nil
}

// IsDeployed reports whether the installation has been made. It may not be ready.
func (i *Installation) IsDeployed(ctx context.Context) (bool, error) {
	h, err := i.history(ctx)
	return h.deployed(), err
}
