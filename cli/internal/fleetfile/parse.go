package fleetfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/flotilla-sh/flotilla/cli/internal/source"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Limits on a fleet file. The last two count an alias as all that it stands for.
const (
	maxBytes = 4 << 20
	maxNodes = 1_000_000
	maxText  = 64 << 20
	maxDepth = 100
)

// Parse reads and checks a fleet file. Its errors begin with the name and the
// line. Releases without a namespace get the given one.
func Parse(name string, r io.Reader, namespace string) (*File, error) {
	f := &File{name: name}
	root, err := document(r)
	if err == nil {
		err = decode(root, reflect.ValueOf(f).Elem(), field{key: "the file"})
	}
	if err == nil {
		err = f.check(namespace)
	}
	if err != nil {
		return nil, f.explain(err)
	}
	return f, nil
}

// fault is what is wrong with a line.
type fault struct {
	line int
	error
}

func (f fault) Unwrap() error { return f.error }

func faultAt(line int, format string, args ...any) error {
	return fault{line, fmt.Errorf(format, args...)}
}

func (f *File) explain(err error) error {
	place, reason := f.name, problem.ReasonOf(err)
	if at, ok := errors.AsType[fault](err); ok {
		place = fmt.Sprintf("%s, line %d", f.name, at.line)
	}
	if reason == problem.Internal {
		reason = problem.Invalid
	}
	return problem.New(reason, "%s: %w", place, err)
}

// document returns the one YAML document of a file, without aliases.
func document(r io.Reader) (*yaml.Node, error) {
	data, err := source.ReadText(r, maxBytes)
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("the file is empty: it needs a list of releases")
		case errors.Is(err, io.EOF):
			return new(expander).expand(root, 0)
		case err != nil:
			return nil, withInvisible(err, data)
		case next.Content[0].ShortTag() == nullTag:
		case root != nil:
			return nil, faultAt(next.Line, "a second YAML document begins: put all releases in one list")
		default:
			root = next.Content[0]
		}
	}
}

// withInvisible adds to a syntax error a likely cause that the user can't see.
func withInvisible(err error, data []byte) error {
	found := regexp.MustCompile(`(?m)^ *\t|(^ *|[:-])\x{a0}`).FindIndex(data)
	if found == nil {
		return err
	}
	return fmt.Errorf("%w (line %d has a tab or a no-break space where YAML needs a space)", err, 1+bytes.Count(data[:found[0]], []byte("\n")))
}

// expander counts what aliases have come to.
type expander struct{ nodes, text int }

// expand returns a copy of a node with its aliases and merge keys written out.
// It has no comments or styles but quotes, so it means the same when encoded.
func (e *expander) expand(node *yaml.Node, depth int) (*yaml.Node, error) {
	if e.nodes, e.text = e.nodes+1, e.text+len(node.Value); e.nodes > maxNodes || e.text > maxText || depth > maxDepth {
		return nil, fault{node.Line, problem.New(problem.Limit,
			"with its aliases written out, the file is over the limit of %d keys and values, %d MiB or %d levels", maxNodes, maxText>>20, maxDepth)}
	}
	if node.Kind == yaml.AliasNode {
		return e.expand(node.Alias, depth+1)
	}
	out := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value, Line: node.Line}
	if node.Kind == yaml.ScalarNode && node.Style != 0 && node.ShortTag() == "!!str" {
		out.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		expanded, err := e.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		out.Content = append(out.Content, expanded)
	}
	if node.Kind == yaml.MappingNode {
		return out, merge(out)
	}
	return out, nil
}

// merge replaces a map's "<<" key by the keys that it brings and the map lacks.
func merge(node *yaml.Node) error {
	var own, bases []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.Kind != yaml.ScalarNode:
			return faultAt(key.Line, "a key must be text: quote a value that begins with a brace or a bracket")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			bases = append(bases, value.Content...)
		case key.ShortTag() == "!!merge":
			bases = append(bases, value)
		case lines[key.Value] != 0:
			return faultAt(key.Line, "the key %.80q is already on line %d", key.Value, lines[key.Value])
		default:
			lines[key.Value], own = key.Line, append(own, pair...)
		}
	}
	for _, base := range bases {
		if base.Kind != yaml.MappingNode {
			return faultAt(base.Line, "only a map can be merged with <<")
		}
		for pair := range slices.Chunk(base.Content, 2) {
			if key := pair[0]; lines[key.Value] == 0 {
				lines[key.Value], own = key.Line, append(own, pair...)
			}
		}
	}
	node.Content = own
	return nil
}
