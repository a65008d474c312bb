package fetch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// indexEntry is one version of a chart in a repository's index.
type indexEntry struct {
	Version, Digest string
	URLs            []string
}

// findEntry returns the entry of an index.yaml that Helm would choose.
func findEntry(index []byte, name, version string) (*indexEntry, error) {
	entries, err := entriesOf(index, name)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e indexEntry) bool { return len(e.URLs) == 0 })
	if len(entries) == 0 {
		return nil, problem.New(problem.NotFound, "chart %q not found in the repository", name)
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	i, err := choose(versions, version)
	if err != nil {
		return nil, err
	}
	return &entries[i], nil
}

func entriesOf(index []byte, name string) ([]indexEntry, error) {
	// A public index can take seconds to parse, nearly all of it for other charts.
	var entries []indexEntry
	if yaml.Unmarshal(section(index, name), &entries) == nil && len(entries) > 0 {
		return entries, nil
	}
	var whole struct {
		APIVersion string `yaml:"apiVersion"`
		Entries    map[string][]indexEntry
	}
	unmarshal := yaml.Unmarshal
	if json.Valid(index) {
		unmarshal = json.Unmarshal
	}
	if err := unmarshal(index, &whole); err != nil {
		return nil, fmt.Errorf("this is not a chart repository's index: %w", err)
	}
	if whole.APIVersion == "" {
		return nil, errors.New("this is not a chart repository's index: it has no apiVersion")
	}
	return whole.Entries[name], nil
}

// section returns the lines below a chart's name, if the index is laid out as
// Helm writes it.
func section(index []byte, name string) []byte {
	_, rest, _ := bytes.Cut(index, []byte("\n  "+name+":\n"))
	end := 0
	for line := range bytes.Lines(rest) {
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		blank := len(bytes.TrimSpace(text)) == 0 || text[0] == '#'
		item := indent == 2 && (bytes.HasPrefix(text, []byte("- ")) || bytes.HasPrefix(text, []byte("-\n")))
		if indent <= 2 && !blank && !item {
			break
		}
		end += len(line)
	}
	return rest[:end]
}

// choose returns the position of the version that is wanted, or else of the
// highest within that range. No range means the highest that is no pre-release.
func choose(versions []string, wanted string) (int, error) {
	if i := slices.Index(versions, wanted); i >= 0 && wanted != "" {
		return i, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return 0, problem.New(problem.Invalid, "%q is neither a version nor a range of versions", wanted)
	}
	var best, newest *semver.Version
	position := 0
	for i, text := range versions {
		version, err := semver.NewVersion(text)
		if err != nil {
			continue
		}
		if newest == nil || version.GreaterThan(newest) {
			newest = version
		}
		if constraint.Check(version) && (best == nil || version.GreaterThan(best)) {
			best, position = version, i
		}
	}
	switch {
	case best != nil:
		return position, nil
	case newest == nil:
		return 0, problem.New(problem.NotFound, "no version of the chart was found")
	case wanted == "":
		return 0, problem.New(problem.NotFound, "the chart has only pre-releases, up to %s: give --devel or --version", newest.Original())
	}
	return 0, problem.New(problem.NotFound, "no version of the chart matches %q; the newest is %s", wanted, newest.Original())
}
