package chart

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// sorter tells the documents of rendered files from their hooks. Parsing them is
// most of a render's work, so Helm's own sorter is given one piece at a time, on
// every core, and only the pieces that have changed since the last render.
type sorter struct {
	last atomic.Pointer[map[[sha256.Size]byte]head]
}

// piece is part of a rendered file, from one document separator to the next.
type piece struct {
	path, text string
	// before is the file up to the piece.
	before string
}

// head is all that is remembered of a document: none of its text.
type head struct {
	kind string
	// start is the length of the separator and blanks in front of it.
	start int
	// skimmed is set if it is not known to be valid YAML throughout.
	skimmed bool
}

// sorted is what Helm makes of a piece: a document, a hook or nothing.
type sorted struct {
	piece
	sum      [sha256.Size]byte
	document *head
	hooks    []*release.Hook
}

func (s *sorter) sort(files map[string]string, skim bool) ([]sorted, error) {
	var known map[[sha256.Size]byte]head
	if last := s.last.Load(); last != nil {
		known = *last
	}
	results, err := inParallel(cut(files), func(p piece) (sorted, error) {
		result := sorted{piece: p, sum: sha256.Sum256([]byte(p.text))}
		if document, ok := known[result.sum]; ok && (skim || !document.skimmed) {
			result.document = &document
			return result, nil
		}
		if skim && result.skim() {
			return result, nil
		}
		err := result.parse()
		return result, err
	})
	if err != nil {
		return nil, err
	}
	seen := map[[sha256.Size]byte]head{}
	for _, result := range results {
		if result.document != nil {
			seen[result.sum] = *result.document
		}
	}
	s.last.Store(&seen)
	return results, nil
}

func (s *sorted) parse() error {
	hooks, documents, err := releaseutil.SortManifests(map[string]string{s.path: s.text}, nil, nil)
	if err != nil {
		err = Unquoted(err)
	}
	if err != nil && s.before != "" {
		return fmt.Errorf("%w (in the document after line %d of the template's output)", err, strings.Count(s.before, "\n")+1)
	}
	s.hooks = hooks
	if len(documents) > 0 {
		s.document = &head{kind: documents[0].Head.Kind, start: len(s.text) - len(documents[0].Content)}
	}
	return err
}

// Unquoted words anew those of the YAML parser's errors that quote the document. What
// they quote is typically a password that a template has left without quotes.
func Unquoted(err error) error {
	for start, cause := range map[string]string{
		"unknown anchor ":   "an alias has no anchor: quote a value that begins with *",
		"invalid map key: ": "a map's key is a map or a list: quote a value that begins with { or [",
		"cannot decode ":    "a value does not suit its tag: quote a value that begins with !",
	} {
		if where, _, found := strings.Cut(err.Error(), "yaml: "+start); found {
			return problem.New(problem.Chart, "%s%s", where, cause)
		}
	}
	return err
}

// cut leaves each separator at the start of its piece, so that what counts as a
// document is still for Helm to say.
func cut(files map[string]string) []piece {
	var pieces []piece
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasPrefix(path.Base(name), "_") {
			continue
		}
		for file, start := files[name], 0; start < len(file); {
			end := len(file)
			if i := strings.Index(file[start:], "\n---"); i >= 0 {
				end = start + i + 1
			}
			pieces = append(pieces, piece{path: name, text: file[start:end], before: file[:start]})
			start = end
		}
	}
	return pieces
}
