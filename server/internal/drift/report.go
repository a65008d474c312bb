package drift

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/paging"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// Bounds on a stored report, which is rewritten with its release's record.
const (
	largestReport = 16 << 10
	mostFields    = 10
	longestText   = 300
)

const pageSize = 100

func modeOf(revision *flotillav1.Revision) flotillav1.DriftMode {
	return cmp.Or(revision.GetDrift().GetMode(), flotillav1.DriftMode_DRIFT_MODE_WARN)
}

func reportOf(record *storev1.Release) *flotillav1.DriftReport {
	latest, known := release.Latest(record.GetHistory()).GetSummary(), release.Drift(record)
	report := &flotillav1.DriftReport{
		Release: record.GetRef(), Revision: latest.GetNumber(), Mode: modeOf(latest), Suspension: record.GetSuspension(),
		Objects: known.GetObjects(), Summary: known.GetSummary(), UncheckedBecause: known.GetUncheckedBecause(),
	}
	if next := nextCorrection(known); correctable(record) && time.Now().Before(next) {
		report.Corrections, report.NextCorrection = known.GetCorrections(), timestamppb.New(next)
	}
	return report
}

// List returns a page of the visible releases' stored reports that have something to say.
func (s *Service) List(ctx context.Context, req *flotillav1.ListDriftRequest, visible func(*flotillav1.ReleaseRef) bool) (*flotillav1.ListDriftResponse, error) {
	after, err := paging.After(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	size := paging.Size(req.GetPageSize(), pageSize)
	page := &flotillav1.ListDriftResponse{}
	for entry, err := range s.Ledger.After(ctx, req.GetCluster(), req.GetNamespace(), after) {
		if err != nil {
			return nil, err
		}
		report := reportOf(entry.Value)
		if report.GetSummary() == nil && report.GetUncheckedBecause() == "" && report.GetSuspension() == nil || !visible(report.GetRelease()) {
			continue
		}
		if len(page.GetReports()) == size {
			page.NextPageToken = paging.Token(release.Key(page.GetReports()[size-1].GetRelease()))
			break
		}
		page.Reports = append(page.Reports, report)
	}
	// A misspelt name must not look like a cluster without drift.
	if len(page.GetReports()) == 0 && req.GetCluster() != "" {
		if _, err := s.Clusters.Connect(ctx, req.GetCluster()); problem.Is(err, problem.ClusterNotFound) {
			return nil, err
		}
	}
	return page, nil
}

// abridge returns the start of the diffs, within the bounds.
func abridge(diffs []*flotillav1.ObjectDiff) (kept []*flotillav1.ObjectDiff) {
	size := 0
	for _, diff := range diffs {
		short := &flotillav1.ObjectDiff{Ref: diff.GetRef(), Action: diff.GetAction(), Detail: cut(diff.GetDetail())}
		for _, field := range diff.GetFields()[:min(len(diff.GetFields()), mostFields)] {
			field = proto.CloneOf(field)
			field.Path, field.Before, field.After = cut(field.GetPath()), cutValue(field.Before), cutValue(field.After)
			short.Fields = append(short.Fields, field)
		}
		if size += proto.Size(short); size > largestReport {
			break
		}
		kept = append(kept, short)
	}
	return kept
}

func cut(text string) string {
	if len(text) <= longestText {
		return text
	}
	return strings.ToValidUTF8(text[:longestText], "") + "…"
}

// cutValue turns long JSON into a string that has its start.
func cutValue(value *string) *string {
	if value == nil || len(*value) <= longestText {
		return value
	}
	text := *value
	// Anything but a string stays as it is encoded.
	_ = json.Unmarshal([]byte(*value), &text)
	encoded, _ := json.Marshal(cut(text))
	return new(string(encoded))
}
