package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Results prints what a command gave on each of several clusters, as one value.
// It writes each as it is added, as a fleet's manifests need not fit in memory.
type Results struct {
	printer *Printer
	key     string
	written bool
}

// Results starts the output of a command on several clusters. The key, if any,
// holds each cluster's value in JSON, for values that have no room for its name.
func (p *Printer) Results(key string) *Results { return &Results{printer: p, key: key} }

// Add prints what the command printed for one cluster: text, or for both other formats JSON.
func (r *Results) Add(result Result, output []byte) error {
	if r.printer.Format == Table {
		return r.section(result.Cluster, output)
	}
	entries, err := r.entries(result, output)
	if err != nil {
		return fmt.Errorf("the result of cluster %s: %w", result.Cluster, err)
	}
	for _, e := range entries {
		var text string
		if r.printer.Format == YAML {
			text, err = r.printer.encodeYAML([]entry{e})
		} else {
			text, err = encodeJSON(e)
			text = r.either("[", ",") + text
		}
		if err == nil {
			err = r.write(text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close ends the value.
func (r *Results) Close() error {
	switch r.printer.Format {
	case JSON:
		return r.write(r.either("[]\n", "]\n"))
	case YAML:
		return r.write(r.either("[]\n", ""))
	default:
		return nil
	}
}

// section heads text with a comment, so that manifests remain YAML.
func (r *Results) section(cluster string, output []byte) error {
	if len(output) == 0 {
		return nil
	}
	heading := bold.paint("# Cluster: "+oneLine(cluster), r.printer.Color)
	return r.write(r.either("", "\n") + heading + "\n" + strings.TrimSuffix(string(output), "\n") + "\n")
}

// entry is an element of the array. Its values stay encoded, so no number is rounded.
type entry map[string]json.RawMessage

// entries returns an object as one entry, and an array as one for each element.
func (r *Results) entries(result Result, output []byte) (entries []entry, err error) {
	switch {
	case len(output) == 0:
	case r.key != "":
		entries = []entry{{r.key: output}}
	case bytes.HasPrefix(output, []byte("[")):
		err = json.Unmarshal(output, &entries)
	default:
		entries = make([]entry, 1)
		err = json.Unmarshal(output, &entries[0])
	}
	if err != nil {
		return nil, err
	}
	// An operation that has not ended says so itself, and is no error.
	explained := slices.ContainsFunc(entries, func(e entry) bool { return e["error"] != nil }) ||
		result.Verdict != Failed && len(unfinished(result.Operations)) > 0
	if result.Err != nil && !explained {
		if len(entries) == 0 || output[0] == '[' {
			entries = append(entries, entry{})
		}
		cause := failure{Reason: problem.ReasonOf(result.Err).String(), Message: result.Err.Error()}
		if entries[len(entries)-1]["error"], err = json.Marshal(cause); err != nil {
			return nil, err
		}
	}
	name, err := json.Marshal(result.Cluster)
	for _, e := range entries {
		e["cluster"] = name
	}
	return entries, err
}

// either chooses by whether anything has been written.
func (r *Results) either(first, later string) string {
	if r.written {
		return later
	}
	return first
}

func (r *Results) write(text string) error {
	r.written = true
	_, err := io.WriteString(r.printer.Out, text)
	return err
}
