// Package manifest parses, identifies, digests and redacts Kubernetes objects.
// It does no I/O.
package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Object is a parsed object and the template that it came from.
type Object struct {
	unstructured.Unstructured
	Source string
}

// Parse returns the objects in a stream of YAML or JSON documents, in order,
// with each List replaced by its items. An object's source is its document's
// "# Source:" comment or, without one, the given source. Errors have the reason
// problem.Chart.
func Parse(text, source string) ([]*Object, error) {
	documents, err := split(text)
	if err != nil {
		return nil, problem.New(problem.Chart, "%s: %w", source, err)
	}
	objects := make([][]*Object, len(documents))
	errs := make([]error, len(documents))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, document := range documents {
		group.Go(func() error {
			from := cmp.Or(sourceOf(document), source)
			if objects[i], errs[i] = parseDocument(document, from); errs[i] != nil {
				errs[i] = problem.New(problem.Chart, "%s: %w", from, errs[i])
			}
			return errs[i]
		})
	}
	if group.Wait() != nil {
		// The first in the text, so that the message is the same each time.
		return nil, cmp.Or(errs...)
	}
	return slices.Concat(objects...), nil
}

func split(text string) ([][]byte, error) {
	reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	var documents [][]byte
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, bytes.TrimPrefix(document, []byte("---\n")))
	}
}

func sourceOf(document []byte) string {
	line, _, _ := bytes.Cut(document, []byte("\n"))
	if path, ok := bytes.CutPrefix(line, []byte("# Source: ")); ok {
		return strings.ToValidUTF8(string(path), "?")
	}
	return ""
}

func parseDocument(document []byte, source string) ([]*Object, error) {
	var fields map[string]any
	if err := yaml.Unmarshal(document, &fields); err != nil {
		return nil, err
	}
	if fields == nil {
		return nil, nil
	}
	return flatten(&Object{Unstructured: unstructured.Unstructured{Object: fields}, Source: source})
}

func flatten(o *Object) ([]*Object, error) {
	items, hasItems := o.Object["items"]
	if !hasItems || !strings.HasSuffix(o.GetKind(), "List") {
		return []*Object{o}, o.validate()
	}
	list, ok := items.([]any)
	if !ok && items != nil {
		return nil, fmt.Errorf("the items of a %s must be a list", o.GetKind())
	}
	var objects []*Object
	for i, entry := range list {
		fields, ok := entry.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("item %d of a %s is not an object", i, o.GetKind())
		}
		item := &Object{Unstructured: unstructured.Unstructured{Object: fields}, Source: o.Source}
		// Items of a typed list, such as a RoleList, may leave their type out.
		if item.GetKind() == "" && item.GetAPIVersion() == "" {
			item.SetKind(strings.TrimSuffix(o.GetKind(), "List"))
			item.SetAPIVersion(o.GetAPIVersion())
		}
		inner, err := flatten(item)
		if err != nil {
			return nil, err
		}
		objects = append(objects, inner...)
	}
	return objects, nil
}

func (o *Object) validate() error {
	switch {
	case o.GetKind() == "":
		return errors.New("an object has no kind")
	case o.GroupVersionKind().Version == "":
		return fmt.Errorf("a %s has no valid apiVersion", o.GetKind())
	case o.GetName() == "" && o.GetGenerateName() == "":
		return fmt.Errorf("a %s has no metadata.name, or one that is not a string", o.GetKind())
	}
	return nil
}

// Decode parses one object from JSON, keeping integers as integers.
func Decode(data []byte) (*Object, error) {
	o := &Object{}
	if err := json.Unmarshal(data, &o.Object); err != nil {
		return nil, fmt.Errorf("decoding an object: %w", err)
	}
	return o, nil
}
