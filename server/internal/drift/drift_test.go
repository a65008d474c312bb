package drift

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func TestPausesGrowUntilThereIsCalm(t *testing.T) {
	known, now := &storev1.Drift{}, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var pauses []time.Duration
	for _, calm := range []time.Duration{0, 0, 0, truce, 0, 0, 0, truce + time.Second} {
		count(known, now.Add(calm))
		now = nextCorrection(known)
		pauses = append(pauses, now.Sub(known.GetCorrected().AsTime()))
	}
	if got, want := fmt.Sprint(pauses), "[5s 20s 1m20s 5m20s 21m20s 1h0m0s 1h0m0s 5s]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAStoredReportIsBounded(t *testing.T) {
	diff := &flotillav1.ObjectDiff{}
	for range 100 {
		diff.Fields = append(diff.Fields, &flotillav1.FieldDiff{Path: "data.a", Before: new(`"x` + strings.Repeat("é", 5000) + `"`)})
	}
	f := &finding{}
	for range 1000 {
		f.diffs = append(f.diffs, diff)
	}
	known := f.outcome(&storev1.Drift{}, nil)
	encoded, err := proto.Marshal(known)
	if err != nil || len(encoded) > largestReport+100 || known.GetSummary().GetObjects() != 1000 {
		t.Fatalf("%d bytes for %v: %v", len(encoded), known.GetSummary(), err)
	}
	if field := known.GetObjects()[0].GetFields()[0]; !json.Valid([]byte(field.GetBefore())) || field.After != nil {
		t.Errorf("a field that was cut short: %v", field)
	}
}

func TestListPagesTheDriftOfLatestRevisions(t *testing.T) {
	st, err := store.Open(t.Context(), store.Config{Driver: store.Memory, DataDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	s := &Service{Parts: Parts{Ledger: release.NewLedger(st)}}
	for name, compared := range map[string]int32{"a": 2, "b": 1, "c": 2, "d": 2} {
		if _, err := s.Ledger.Update(t.Context(), &flotillav1.ReleaseRef{Cluster: "edge", Namespace: "shop", Name: name}, func(record *storev1.Release) error {
			record.History.Revisions = []*storev1.Revision{{Summary: &flotillav1.Revision{Number: 2, Status: release.Deployed}}}
			record.Drift = &storev1.Drift{Baseline: &storev1.Baseline{Number: compared}, Summary: &flotillav1.DriftSummary{Objects: 1}}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	got := ""
	for req := (&flotillav1.ListDriftRequest{PageSize: 2}); got == "" || req.GetPageToken() != ""; got += "|" {
		page, err := s.List(t.Context(), req, func(*flotillav1.ReleaseRef) bool { return true })
		if err != nil {
			t.Fatal(err)
		}
		for _, report := range page.GetReports() {
			got += report.GetRelease().GetName()
		}
		req.PageToken = page.GetNextPageToken()
	}
	if got != "ac|d|" {
		t.Errorf("got the pages %q", got)
	}
}
