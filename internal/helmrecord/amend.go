package helmrecord

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/klauspost/compress/gzip"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// gzipHeaderSize is the length of a gzip header up to the member's name.
const gzipHeaderSize = 10

// Restatus returns a Secret's data with another status, whoever wrote it.
func Restatus(data []byte, status flotillav1.Status) ([]byte, error) {
	return amend(data, func(o *outcome) { o.Info.Status = StatusName(status) })
}

// SetHookRuns returns a Secret's data with these runs recorded, whoever wrote it.
func SetHookRuns(data []byte, runs []*flotillav1.HookRun) ([]byte, error) {
	return amend(data, func(o *outcome) { o.setRuns(runs) })
}

// Restate returns a Secret's data with the revision's status, description, time
// of deletion and hook runs, whoever wrote it. The rest stays, such as the way
// in which Helm applied it. It reports false if the data is of another revision.
func Restate(data []byte, revision *flotillav1.Revision) (restated []byte, same bool, err error) {
	restated, err = amend(data, func(o *outcome) {
		same = o.Info.LastDeployed.Equal(instantOf(revision.GetLastDeployed()).Time)
		o.Info.Status = StatusName(revision.GetStatus())
		o.Info.Description = revision.GetDescription()
		o.Info.Deleted = instantOf(revision.GetDeleted())
		o.setRuns(revision.GetHookRuns())
	})
	return restated, same, err
}

func amend(data []byte, change func(*outcome)) ([]byte, error) {
	packed, err := unbase64(data)
	if err != nil {
		return nil, err
	}
	head, end, ok := cutOutcome(packed)
	if !ok {
		if head, end, err = repack(packed); err != nil {
			return nil, err
		}
	}
	change(end)
	return end.after(head)
}

// cutOutcome splits a record that Finish made, without unpacking its head.
func cutOutcome(packed []byte) (head []byte, end *outcome, ok bool) {
	start := bytes.LastIndex(packed, []byte(outcomeName+"\x00")) - gzipHeaderSize
	if start <= 0 {
		return nil, nil, false
	}
	text, err := unpack(packed[start:])
	if err != nil {
		return nil, nil, false
	}
	end = &outcome{}
	return packed[:start], end, json.Unmarshal(append([]byte("{"), text...), end) == nil
}

// repack splits a record that Helm made, keeping the keys that we don't know.
func repack(packed []byte) (head []byte, end *outcome, err error) {
	text, err := unpack(packed)
	if err != nil {
		return nil, nil, err
	}
	var keys map[string]json.RawMessage
	end = &outcome{}
	if err := json.Unmarshal(text, &keys); err != nil || json.Unmarshal(text, end) != nil {
		return nil, nil, errNotARelease
	}
	delete(keys, "hooks")
	delete(keys, "info")
	if len(keys) == 0 {
		return nil, nil, errNotARelease
	}
	if text, err = json.Marshal(keys); err != nil {
		return nil, nil, fmt.Errorf("encoding Helm's record: %w", err)
	}
	head, err = pack("", gzip.BestCompression, []byte("{"), members(text), []byte(","))
	return head, end, err
}
