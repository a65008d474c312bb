package fleetfile

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag = "!!null"
	// extension begins the top-level keys that are only a place for anchors.
	extension = "x-"
)

// field is a key of the format, with what its tags demand.
type field struct {
	index       int
	key         string
	required    bool
	words       []string
	least, most int64
}

func fieldsOf(t reflect.Type) (fields []field) {
	for f := range t.Fields() {
		key, rule, _ := strings.Cut(f.Tag.Get("key"), ",")
		if key == "" {
			continue
		}
		bound := func(tag string, otherwise int64) int64 {
			if n, err := strconv.ParseInt(f.Tag.Get(tag), 10, 32); err == nil {
				return n
			}
			return otherwise
		}
		words := strings.FieldsFunc(f.Tag.Get("enum"), func(r rune) bool { return r == ',' })
		fields = append(fields, field{f.Index[0], key, rule == "required", words, bound("min", 0), bound("max", math.MaxInt32)})
	}
	return fields
}

// decode sets a value from a node. YAML's own decoder would round a fraction,
// skip an empty item, and name Go's types in its errors.
func decode(node *yaml.Node, v reflect.Value, f field) error {
	wrong := func(want string) error { return faultAt(node.Line, "%s must be %s, not %s", f.key, want, sort(node)) }
	tag := node.ShortTag()
	if inline, ok := v.Addr().Interface().(**yaml.Node); ok {
		if *inline = node; node.Kind != yaml.MappingNode && tag != nullTag {
			return wrong("a map")
		}
		return nil
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	s, isScalar := v.Addr().Interface().(scalar)
	switch {
	case isScalar || v.Kind() == reflect.String:
		// A number is taken as it is written: version 1.10 is not 1.1.
		if node.Kind != yaml.ScalarNode || !slices.Contains([]string{"!!str", "!!int", "!!float", "!!timestamp"}, tag) {
			return wrong("text")
		}
		if !isScalar {
			return decodeText(node, v, f)
		}
		if err := s.Set(node.Value); err != nil {
			return faultAt(node.Line, "%s is %.80q: %w", f.key, node.Value, err)
		}
	case v.Kind() == reflect.Bool:
		if tag == nullTag || node.Decode(v.Addr().Interface()) != nil {
			return wrong("true or false")
		}
	case v.Kind() == reflect.Int32:
		n, err := strconv.ParseInt(node.Value, 10, 64)
		if err != nil || tag == "!!str" {
			return wrong("a whole number")
		}
		if v.SetInt(n); n < f.least {
			return faultAt(node.Line, "%s must be at least %d", f.key, f.least)
		}
		if n > f.most {
			return faultAt(node.Line, "%s is over the limit of %d", f.key, f.most)
		}
	case v.Kind() == reflect.Slice:
		if node.Kind != yaml.SequenceNode && tag != nullTag {
			return wrong("a list")
		}
		return decodeList(node, v, f)
	case node.Kind != yaml.MappingNode && tag != nullTag:
		return wrong("a map")
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for pair := range slices.Chunk(node.Content, 2) {
			item := reflect.New(v.Type().Elem()).Elem()
			if err := decode(pair[1], item, field{key: "each of " + f.key}); err != nil {
				return err
			}
			v.SetMapIndex(reflect.ValueOf(pair[0].Value), item)
		}
	default:
		return decodeStruct(node, v, f)
	}
	return nil
}

func decodeText(node *yaml.Node, v reflect.Value, f field) error {
	switch v.SetString(node.Value); {
	case f.required && strings.TrimSpace(node.Value) == "":
		return faultAt(node.Line, "%s must not be empty", f.key)
	case len(f.words) > 0 && !slices.Contains(f.words, node.Value):
		return faultAt(node.Line, "%s is %.80q: use %s", f.key, node.Value, strings.Join(f.words, " or "))
	}
	return nil
}

func decodeList(node *yaml.Node, v reflect.Value, f field) error {
	if int64(len(node.Content)) < f.least {
		return faultAt(node.Line, "%s must not be empty", f.key)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		// An empty wave, say, would take the whole fleet.
		if item.ShortTag() == nullTag {
			return faultAt(item.Line, "an item of %s is empty", f.key)
		}
		if err := decode(item, v.Index(i), field{key: "an item of " + f.key, required: true}); err != nil {
			return err
		}
	}
	return nil
}

func decodeStruct(node *yaml.Node, v reflect.Value, parent field) error {
	if line := v.FieldByName("Line"); line.IsValid() {
		line.SetInt(int64(node.Line))
	}
	fields := fieldsOf(v.Type())
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		if i := slices.IndexFunc(fields, func(f field) bool { return f.key == key }); i >= 0 {
			if err := decode(pair[1], v.Field(fields[i].index), fields[i]); err != nil {
				return err
			}
		} else if v.Type() != reflect.TypeFor[File]() || !strings.HasPrefix(key, extension) {
			return faultAt(pair[0].Line, "unknown key %.80q in %s: %s", key, parent.key, suggest(key, fields))
		}
	}
	for _, f := range fields {
		if f.required && v.Field(f.index).IsZero() {
			return faultAt(node.Line, "%s lacks the key %s", parent.key, f.key)
		}
	}
	return nil
}

// suggest names the key that is spelt much like an unknown one, or else all.
func suggest(unknown string, fields []field) string {
	stem := func(key string) string {
		return strings.TrimSuffix(strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(key)), "s")
	}
	var keys []string
	for _, f := range fields {
		if keys = append(keys, f.key); stem(f.key) == stem(unknown) {
			return "it is spelt " + f.key
		}
	}
	return "the keys are " + strings.Join(keys, ", ")
}

// sort says what a node is.
func sort(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "a map"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case node.ShortTag() == nullTag:
		return "empty"
	case node.ShortTag() == "!!str":
		return "the text " + strconv.Quote(node.Value[:min(len(node.Value), 80)])
	}
	return node.Value[:min(len(node.Value), 80)]
}
