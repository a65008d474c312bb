package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/flotilla-sh/flotilla/cli/internal/private"
)

var errAnchors = errors.New("the change would reach other keys through a YAML anchor: make it by hand")

// contextName admits the names of kube contexts, such as an EKS cluster's ARN.
var contextName = regexp.MustCompile(`^[\pL\pN][-\pL\pN._:@/]*$`)

// Editor changes a file, keeping its other keys, their order and its comments.
// The embedded File is as it was before.
type Editor struct {
	File
	root *yaml.Node
}

// Edit lets change modify the file, which it creates if need be. Others who
// edit it wait their turn.
func Edit(ctx context.Context, path string, change func(*Editor) error) error {
	return private.Locked(ctx, path, func() error {
		before, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		after, err := edited(before, change)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if after == nil {
			return nil
		}
		return private.Write(path, after)
	})
}

// edited returns nil if the change makes no difference.
func edited(text []byte, change func(*Editor) error) ([]byte, error) {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	before, err := parse(text)
	if err != nil {
		return nil, err
	}
	var document, next yaml.Node
	var out bytes.Buffer
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if errors.Is(decoder.Decode(&document), io.EOF) {
		// The decoder keeps no comment of a file that has nothing else.
		if comments := bytes.TrimSpace(text); len(comments) > 0 {
			out.Write(append(comments, '\n'))
		}
		document = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{}}}
	} else if !errors.Is(decoder.Decode(&next), io.EOF) {
		return nil, errors.New("it has more than one YAML document: remove the line --- and try again")
	}
	editor := &Editor{File: before, root: document.Content[0]}
	if err := openMapping(editor.root); err != nil {
		return nil, err
	}
	if err := change(editor); err != nil {
		return nil, err
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
		return nil, err
	}
	after, err := parse(out.Bytes())
	if err != nil {
		return nil, errAnchors
	}
	if reflect.DeepEqual(before, after) {
		return nil, nil
	}
	return out.Bytes(), nil
}

// CheckName refuses what a new context can't be called.
func CheckName(name string) error {
	if !contextName.MatchString(name) {
		return fmt.Errorf(`context name %.80q is not valid: use letters, digits and "-._:@/", starting with a letter or digit`, name)
	}
	return nil
}

// Set gives a context these values, creating it if need be. A nil removes its key.
func (e *Editor) Set(name string, values Values) (err error) {
	if err := CheckName(name); err != nil && !e.Has(name) {
		return err
	}
	node := e.root
	if !e.IsFlat(name) {
		if node, err = child(node, contextsKey); err != nil {
			return err
		}
		if node, err = child(node, name); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := put(node, key, values[key]); err != nil {
			return err
		}
	}
	return nil
}

// Use makes a context the current one.
func (e *Editor) Use(name string) error {
	if name == e.Current() {
		return nil
	}
	return put(e.root, currentKey, name)
}

// Delete removes a context.
func (e *Editor) Delete(name string) error {
	if e.IsFlat(name) {
		return fmt.Errorf("context %s is the keys at the top of the file: remove those by hand", name)
	}
	contexts, err := child(e.root, contextsKey)
	if err != nil {
		return err
	}
	if i := index(contexts, func(key string) bool { return key == name }); i >= 0 {
		contexts.Content = slices.Delete(contexts.Content, i, i+2)
	}
	if name != e.Current() {
		return nil
	}
	return put(e.root, currentKey, nil)
}

// index returns the position of a key in a mapping, whose value follows it, or -1.
func index(mapping *yaml.Node, match func(key string) bool) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if match(mapping.Content[i].Value) {
			return i
		}
	}
	return -1
}

// child returns the mapping under a key, adding it if need be.
func child(mapping *yaml.Node, name string) (*yaml.Node, error) {
	i := index(mapping, func(key string) bool { return key == name })
	if i < 0 {
		i, mapping.Content = len(mapping.Content), append(mapping.Content, keyNode(name), &yaml.Node{})
	}
	return mapping.Content[i+1], openMapping(mapping.Content[i+1])
}

// openMapping readies a node, which is a mapping or has no value yet, for keys.
func openMapping(node *yaml.Node) error {
	if node.Kind == yaml.AliasNode || node.Anchor != "" {
		return errAnchors
	}
	if len(node.Content) == 0 {
		node.Kind, node.Tag, node.Value, node.Style = yaml.MappingNode, "!!map", "", 0
	}
	return nil
}

func put(mapping *yaml.Node, name string, value any) error {
	i := index(mapping, func(key string) bool { return strings.EqualFold(key, name) })
	if value == nil {
		if i >= 0 {
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
		}
		return nil
	}
	node := &yaml.Node{}
	if err := node.Encode(value); err != nil {
		return err
	}
	if i < 0 {
		mapping.Content = append(mapping.Content, keyNode(name), node)
	} else {
		node.LineComment, mapping.Content[i+1] = mapping.Content[i+1].LineComment, node
	}
	return nil
}

func keyNode(name string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: name}
}
