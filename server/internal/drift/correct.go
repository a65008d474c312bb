package drift

import (
	"context"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// Drift that comes back, or that a correction fails on, is corrected after ever
// longer pauses. A calm that outlasts the pause by truce starts them afresh.
const (
	firstPause  = 5 * time.Second
	pauseFactor = 4
	lastPause   = time.Hour
	truce       = 15 * time.Minute
)

// nextCorrection returns the earliest time for one.
func nextCorrection(known *storev1.Drift) time.Time {
	if known.GetCorrections() == 0 {
		return time.Time{}
	}
	pause := firstPause
	for n := int32(1); n < known.GetCorrections() && pause < lastPause; n++ {
		pause = min(pause*pauseFactor, lastPause)
	}
	return known.GetCorrected().AsTime().Add(pause)
}

// count notes that a correction starts.
func count(known *storev1.Drift, now time.Time) {
	if now.After(nextCorrection(known).Add(truce)) {
		known.Corrections = 0
	}
	known.Corrections, known.Corrected = known.GetCorrections()+1, timestamppb.New(now)
}

// correctable reports whether a release has known drift that is to be put back.
func correctable(record *storev1.Release) bool {
	known, latest := release.Drift(record), release.Latest(record.GetHistory())
	// Objects that a stored report leaves out may be the release's still.
	some := int(known.GetSummary().GetObjects()) > len(known.GetObjects()) ||
		slices.ContainsFunc(known.GetObjects(), func(diff *flotillav1.ObjectDiff) bool { return !taken(diff) && !beyond(latest, diff) })
	return some && record.GetSuspension() == nil && modeOf(latest.GetSummary()) == flotillav1.DriftMode_DRIFT_MODE_CORRECT
}

// taken reports whether an object now belongs to another release, which took it on purpose.
func taken(diff *flotillav1.ObjectDiff) bool {
	return slices.ContainsFunc(diff.GetFields(), func(field *flotillav1.FieldDiff) bool {
		is := func(annotation string) bool {
			return field.GetPath() == "metadata.annotations["+strconv.Quote(annotation)+"]"
		}
		return field.Before != nil && (is(manifest.ReleaseNameAnnotation) || is(manifest.ReleaseNamespaceAnnotation))
	})
}

// correct queues the correction of what a check has just found.
func (s *Service) correct(ctx context.Context, f *finding) error {
	ref, latest := f.record.GetRef(), release.Latest(f.record.GetHistory())
	correction := &storev1.Correction{Baseline: f.record.GetDrift().GetBaseline(), Objects: &modulev1.Inventory{}, Hold: f.deployed.Ignore}
	drifted := map[manifest.ID]bool{}
	for _, diff := range f.diffs {
		drifted[manifest.IDOf(diff.GetRef())] = !taken(diff) && !beyond(latest, diff)
	}
	for _, object := range f.deployed.Objects {
		if drifted[manifest.IDOf(object.GetRef())] {
			correction.Objects.Items = append(correction.Objects.Items, &modulev1.Item{Ref: object.GetRef(), Version: object.GetVersion()})
		}
	}
	// It is counted first, so that no failure leads to a flood of them.
	record, err := s.Ledger.Update(ctx, ref, func(record *storev1.Release) error {
		if !correctable(record) {
			return errMoving
		}
		count(record.GetDrift(), time.Now())
		return nil
	})
	if err != nil || len(correction.GetObjects().GetItems()) == 0 {
		return err
	}
	if n := record.GetDrift().GetCorrections(); n > 2 {
		s.Log.Warn("drift keeps coming back: ignore the field, or stop whatever changes it", "release", release.Key(ref), "corrections", n)
	}
	return s.Engine.Correct(ctx, ref, correction)
}
