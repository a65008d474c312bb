package helmrecord

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// maxUnpacked bounds what a record may unpack to: whoever can write a Secret
// can write one that swells a thousandfold.
const maxUnpacked = 256 << 20

// A decoder's own message could quote the values in the record.
var errNotARelease = problem.New(problem.Invalid, "the record does not hold a Helm release")

// Decode parses a Secret's data, as written by Helm 3, Helm 4 or Finish. The
// revision has no cluster and no labels, which the data doesn't hold.
func Decode(data []byte) (*flotillav1.Revision, *flotillav1.RevisionContent, error) {
	packed, err := unbase64(data)
	if err != nil {
		return nil, nil, err
	}
	text, err := unpack(packed)
	if err != nil {
		return nil, nil, err
	}
	var record struct {
		Chart map[string]json.RawMessage `json:"chart"`
		body
		outcome
	}
	var chart struct{ Name, Version, AppVersion string }
	if json.Unmarshal(text, &record) != nil || json.Unmarshal(record.Chart["metadata"], &chart) != nil {
		return nil, nil, errNotARelease
	}
	revision := &flotillav1.Revision{
		Release:          &flotillav1.ReleaseRef{Namespace: record.Namespace, Name: record.Name},
		Number:           record.Version,
		Status:           ParseStatus(record.Info.Status),
		Description:      record.Info.Description,
		Chart:            &flotillav1.ChartSummary{Name: chart.Name, Version: chart.Version, AppVersion: chart.AppVersion},
		FirstDeployed:    record.Info.FirstDeployed.timestamp(),
		LastDeployed:     record.Info.LastDeployed.timestamp(),
		Deleted:          record.Info.Deleted.timestamp(),
		RollbackRevision: record.Info.RollbackRevision,
	}
	content := &flotillav1.RevisionContent{
		Manifest:      record.Manifest,
		Notes:         record.Info.Notes,
		ChartMetadata: record.Chart["metadata"],
		ChartValues:   record.Chart["values"],
	}
	if string(record.Config) != "null" {
		content.Values = record.Config
	}
	delete(record.Chart, "metadata")
	delete(record.Chart, "values")
	if content.ChartFiles, err = json.Marshal(record.Chart); err != nil {
		return nil, nil, errNotARelease
	}
	for i, h := range record.Hooks {
		content.Hooks = append(content.Hooks, &flotillav1.Hook{
			Name: h.Name, Kind: h.Kind, Path: h.Path, Manifest: h.Manifest, Events: h.Events,
			Weight: h.Weight, DeletePolicies: h.DeletePolicies, OutputLogPolicies: h.OutputLogPolicies,
		})
		revision.Chart.HasTests = revision.Chart.GetHasTests() || slices.Contains(h.Events, "test")
		if phase := parsePhase(h.LastRun.Phase); phase != flotillav1.HookPhase_HOOK_PHASE_UNSPECIFIED {
			revision.HookRuns = append(revision.HookRuns, &flotillav1.HookRun{
				Index: int32(i), Name: h.Name, Kind: h.Kind, Event: eventOf(h.Events), Phase: phase,
				Started: h.LastRun.StartedAt.timestamp(), Completed: h.LastRun.CompletedAt.timestamp(),
			})
		}
	}
	return revision, content, nil
}

// eventOf guesses the event of a hook's last run, which the record leaves out.
// Like Helm, it takes any run of a test for a test run.
func eventOf(events []string) string {
	switch {
	case slices.Contains(events, "test"):
		return "test"
	case len(events) == 1:
		return events[0]
	default:
		return ""
	}
}

// UnpackChartFiles reverses PackChartFiles.
func UnpackChartFiles(packed []byte) ([]byte, error) {
	text, err := unpack(packed)
	if err != nil {
		return nil, err
	}
	keys := bytes.TrimSuffix(bytes.TrimPrefix(text, []byte(recordStart)), []byte(","))
	return fmt.Appendf(nil, "{%s}", keys), nil
}

func unbase64(data []byte) ([]byte, error) {
	packed, err := base64.StdEncoding.AppendDecode(nil, data)
	if err != nil {
		return nil, errNotARelease
	}
	return packed, nil
}

func unpack(packed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errNotARelease
	}
	text, err := io.ReadAll(io.LimitReader(r, maxUnpacked+1))
	if err != nil {
		return nil, errNotARelease
	}
	if len(text) > maxUnpacked {
		return nil, problem.New(problem.Limit, "the record unpacks to more than the limit of %d MiB", maxUnpacked>>20)
	}
	return text, nil
}
