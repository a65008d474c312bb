package survey

import (
	"context"
	"testing"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// lagging simulates a cluster whose snapshots have records that are gone by now.
type lagging struct {
	module.Reader
	gone  []*modulev1.HelmRecordInfo
	fresh int
}

func (c *lagging) Inspect(_ context.Context, req *modulev1.InspectRequest) (*modulev1.Inspection, error) {
	if req.GetSnapshot() != "" {
		return &modulev1.Inspection{HelmRecords: c.gone}, nil
	}
	c.fresh++
	return &modulev1.Inspection{}, nil
}

func TestASnapshotIsBelievedOnlyIfItAgrees(t *testing.T) {
	stored, err := store.Open(t.Context(), store.Config{Driver: store.Memory})
	if err != nil {
		t.Fatal(err)
	}
	defer stored.Close()
	s, ref := New(release.NewLedger(stored), stored.Epoch), &flotillav1.ReleaseRef{Cluster: "a", Namespace: "shop", Name: "shop"}
	for wantFresh, cluster := range []*lagging{{}, {gone: []*modulev1.HelmRecordInfo{{Revision: 1, Status: "deployed"}}}} {
		if _, _, err := s.SurveyIn(t.Context(), NewSnapshot(2), cluster, ref, ToChange); err != nil || cluster.fresh != wantFresh {
			t.Errorf("with %v in the snapshot: %d fresh looks, %v; want %d", cluster.gone, cluster.fresh, err, wantFresh)
		}
	}
}
