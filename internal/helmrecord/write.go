package helmrecord

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/klauspost/compress/gzip"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// MaxBytes is the most data that a Secret holds.
const MaxBytes = 1 << 20

const (
	recordStart = `{"chart":{`
	// outcomeName names the last member in its gzip header, so that it can be found.
	outcomeName = "flotilla-outcome"
	smallMember = 16 << 10
)

// PackChartFiles returns the first member of a record, given RevisionContent.chart_files.
func PackChartFiles(files []byte) ([]byte, error) {
	keys := members(files)
	if len(keys) == 0 {
		return pack("", gzip.BestSpeed, []byte(recordStart))
	}
	// This is done once for a chart, and decides whether a large one fits.
	return pack("", 7, []byte(recordStart), keys, []byte(","))
}

// PackBody returns the second member of a record.
func PackBody(revision *flotillav1.Revision, content *flotillav1.RevisionContent) ([]byte, error) {
	chart, chartErr := json.Marshal(chartHead{Metadata: content.GetChartMetadata(), Values: content.GetChartValues()})
	rest, restErr := json.Marshal(body{
		Name:        revision.GetRelease().GetName(),
		Namespace:   revision.GetRelease().GetNamespace(),
		Version:     revision.GetNumber(),
		Config:      content.GetValues(),
		Manifest:    content.GetManifest(),
		ApplyMethod: "ssa",
	})
	if err := errors.Join(chartErr, restErr); err != nil {
		return nil, fmt.Errorf("encoding Helm's record: %w", err)
	}
	return pack("", gzip.DefaultCompression, members(chart), []byte("},"), members(rest), []byte(","))
}

// Fits reports whether a record that starts with head can still fit a Secret.
func Fits(head []*modulev1.Content) bool {
	size := 0
	for _, member := range head {
		size += len(member.GetData())
	}
	return base64.StdEncoding.EncodedLen(size) < MaxBytes
}

// Finish returns the data of the Secret that records a revision, with the
// revision's status, description, times and hook runs.
func Finish(record *modulev1.HelmRecord, revision *flotillav1.Revision) ([]byte, error) {
	end := outcome{Info: info{
		FirstDeployed:    instantOf(revision.GetFirstDeployed()),
		LastDeployed:     instantOf(revision.GetLastDeployed()),
		Deleted:          instantOf(revision.GetDeleted()),
		Description:      revision.GetDescription(),
		Status:           StatusName(revision.GetStatus()),
		RollbackRevision: revision.GetRollbackRevision(),
		Notes:            record.GetNotes(),
	}}
	for _, h := range record.GetHooks() {
		end.Hooks = append(end.Hooks, hook{
			Name: h.GetName(), Kind: h.GetKind(), Path: h.GetPath(), Manifest: h.GetManifest(), Events: h.GetEvents(),
			Weight: h.GetWeight(), DeletePolicies: h.GetDeletePolicies(), OutputLogPolicies: h.GetOutputLogPolicies(),
		})
	}
	end.setRuns(revision.GetHookRuns())
	var head []byte
	for _, member := range record.GetHead() {
		head = append(head, member.GetData()...)
	}
	return end.after(head)
}

func (o *outcome) setRuns(runs []*flotillav1.HookRun) {
	for _, run := range runs {
		if i := int(run.GetIndex()); i >= 0 && i < len(o.Hooks) {
			o.Hooks[i].LastRun = hookRun{instantOf(run.GetStarted()), instantOf(run.GetCompleted()), PhaseName(run.GetPhase())}
		}
	}
}

// after returns the Secret's data, given the members that come before the outcome.
func (o *outcome) after(head []byte) ([]byte, error) {
	text, err := json.Marshal(o)
	if err != nil {
		return nil, fmt.Errorf("encoding Helm's record: %w", err)
	}
	last, err := pack(outcomeName, gzip.DefaultCompression, members(text), []byte("}"))
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendEncode(nil, append(head, last...)), nil
}

// members returns a JSON object without its braces.
func members(object []byte) []byte {
	object = bytes.TrimSpace(object)
	return bytes.TrimSuffix(bytes.TrimPrefix(object, []byte("{")), []byte("}"))
}

func pack(name string, level int, pieces ...[]byte) ([]byte, error) {
	var out bytes.Buffer
	// A writer of any other level allocates a megabyte, and gains little on so few bytes.
	if size := 0; level == gzip.DefaultCompression {
		for _, piece := range pieces {
			size += len(piece)
		}
		if size < smallMember {
			level = gzip.StatelessCompression
			pieces = [][]byte{bytes.Join(pieces, nil)}
		}
	}
	w, err := gzip.NewWriterLevel(&out, level)
	if err != nil {
		return nil, err
	}
	w.Name = name
	for _, piece := range pieces {
		if _, err := w.Write(piece); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return out.Bytes(), err
}
