// Package survey finds out where a release stands before anything is planned:
// what its cluster serves, and what was done there that the store doesn't know.
package survey

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/server/internal/recent"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

const (
	rememberedClusters = 1 << 17
	// capabilitiesBytes bounds their size as they are sent, which is about a quarter
	// of that in memory. Clusters of one make share theirs, so few are distinct.
	capabilitiesBytes = 16 << 20
)

// Purpose is why a release is surveyed, which decides what is an obstacle.
type Purpose int

const (
	// ToChange is the default: anything unclear is an obstacle.
	ToChange Purpose = iota
	// ToUninstall may finish an uninstall that Helm began.
	ToUninstall
	// ToAdopt takes in a release that only Helm knows.
	ToAdopt
	// ToSeize is ToAdopt that believes the cluster over the store in everything.
	ToSeize
)

// Situation is a release as it stands now.
type Situation struct {
	Ref     *flotillav1.ReleaseRef
	Cluster module.Reader
	// Inspection has the cluster's capabilities in full.
	Inspection *modulev1.Inspection
	// History is the stored history with what the cluster has added to it.
	History *storev1.History
	// Fence is the highest that the store or the cluster has seen.
	Fence *modulev1.Fence
	// Moved is whether the release was changed from elsewhere.
	Moved bool
	// Doubt, if set, must stop the operation at hand. Once History and Fence are
	// stored it does not arise again, so only an operation may store them then.
	Doubt *flotillav1.Problem
}

// Surveyor surveys releases. It is safe for concurrent use.
type Surveyor struct {
	ledger *release.Ledger
	epoch  func() uint64

	// sums has the fingerprint of what each cluster last served.
	sums         *lru.Cache[string, string]
	capabilities *recent.Cache[string, *modulev1.Capabilities]
}

// New returns a Surveyor for the releases in a ledger, given its store's epoch.
func New(ledger *release.Ledger, epoch func() uint64) *Surveyor {
	// This fails only for a size that is not positive.
	sums, _ := lru.New[string, string](rememberedClusters)
	return &Surveyor{ledger: ledger, epoch: epoch, sums: sums, capabilities: recent.New[string, *modulev1.Capabilities](capabilitiesBytes)}
}

// Inspect returns the situation of a release as if it had no history.
func (s *Surveyor) Inspect(ctx context.Context, cluster module.Reader, ref *flotillav1.ReleaseRef) (*Situation, error) {
	last, _ := s.sums.Get(ref.GetCluster())
	known := s.capabilities.Get(last)
	inspection, err := cluster.Inspect(ctx, &modulev1.InspectRequest{Release: ref, Capabilities: true, KnownCapabilities: known.GetDigest()})
	if err != nil {
		return nil, err
	}
	if got := inspection.GetCapabilities(); known.GetDigest() != "" && got.GetDigest() == known.GetDigest() {
		inspection.Capabilities = known
	} else {
		s.remember(ref.GetCluster(), got)
	}
	return &Situation{Ref: ref, Cluster: cluster, Inspection: inspection, History: &storev1.History{}}, nil
}

// Survey compares a release's record with its cluster. It stores the content of
// revisions that it takes in, and changes no record. An obstacle that it finds
// comes with the situation, of which only the inspection is then of use.
func (s *Surveyor) Survey(ctx context.Context, cluster module.Reader, record *storev1.Release, purpose Purpose) (_ *Situation, err error) {
	ctx, end := tracing.Phase(ctx, "survey")
	defer func() { end(err) }()
	situation, err := s.Inspect(ctx, cluster, record.GetRef())
	if err != nil {
		return nil, err
	}
	situation.History, situation.Fence = proto.CloneOf(record.GetHistory()), record.GetFence()
	r := &reconciler{Situation: situation, ledger: s.ledger, purpose: purpose}
	if err := r.compareFences(s.epoch()); err != nil {
		return situation, err
	}
	return situation, r.compareRecords(ctx)
}

// SurveyNow is Survey for one who doesn't hold the release's lease. It starts
// again if an operation moved the record on while the cluster was being read.
func (s *Surveyor) SurveyNow(ctx context.Context, cluster module.Reader, ref *flotillav1.ReleaseRef, purpose Purpose) (release.Entry, *Situation, error) {
	entry, err := s.ledger.Get(ctx, ref)
	for err == nil {
		situation, obstacle := s.Survey(ctx, cluster, entry.Value, purpose)
		if situation == nil {
			return entry, nil, obstacle
		}
		var again release.Entry
		if again, err = s.ledger.Get(ctx, ref); err == nil && proto.Equal(again.Value.GetFence(), entry.Value.GetFence()) {
			return entry, situation, obstacle
		}
		entry = again
	}
	return entry, nil, err
}

// Keep stores what a survey of entry has learnt, and reports whether the record
// now has it. It is not stored if an operation will do so, or if the record has
// changed since.
func (s *Surveyor) Keep(ctx context.Context, entry release.Entry, situation *Situation) (bool, error) {
	record := entry.Value
	unchanged := proto.Equal(situation.History, record.GetHistory()) && proto.Equal(situation.Fence, record.GetFence())
	if unchanged || len(record.GetHistory().GetRevisions()) == 0 {
		return true, nil
	}
	if situation.Doubt != nil || len(record.GetQueue()) > 0 {
		return false, nil
	}
	entry.Value = proto.CloneOf(record)
	entry.Value.History, entry.Value.Fence = situation.History, situation.Fence
	return s.ledger.Swap(ctx, entry)
}

// remember computes a fingerprint of its own, as the digest that a cluster reports
// is only its word: no cluster may put its capabilities in another's place.
func (s *Surveyor) remember(cluster string, capabilities *modulev1.Capabilities) {
	if data, err := (proto.MarshalOptions{Deterministic: true}).Marshal(capabilities); err == nil {
		sum := digest.Of(data)
		s.sums.Add(cluster, sum)
		s.capabilities.Add(sum, capabilities, int64(len(data)))
	}
}
