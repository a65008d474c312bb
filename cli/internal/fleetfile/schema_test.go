package fleetfile

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
	k8syaml "sigs.k8s.io/yaml"
)

const schemaFile = "../../../docs/fleet.schema.json"

var update = flag.Bool("update", false, "rewrite "+schemaFile)

type schema = map[string]any

// schemaOf describes what decode takes for a type. The rules between keys are check's.
func schemaOf(t reflect.Type, f field) schema {
	text := []string{"string", "number"}
	switch t {
	case reflect.TypeFor[*yaml.Node]():
		return schema{"type": []string{"object", "null"}}
	case reflect.TypeFor[Duration]():
		return schema{"type": text, "pattern": `^(0|(\d+(\.\d+)?(ns|us|µs|ms|s|m|h))+)$`, "minimum": 0, "maximum": 0}
	case reflect.TypeFor[Budget]():
		return schema{"type": []string{"string", "integer"}, "pattern": `^(\d+|(100|\d\d?) ?%)$`, "minimum": 0}
	case reflect.TypeFor[Selector]():
		return schema{"type": "string", "pattern": `\S`}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem(), f)
	case reflect.Bool:
		return schema{"type": "boolean"}
	case reflect.Int32:
		return schema{"type": "integer", "minimum": f.least, "maximum": f.most}
	case reflect.String:
		if len(f.words) > 0 {
			return schema{"enum": f.words}
		}
		if f.required {
			return schema{"type": text, "pattern": `\S`}
		}
		return schema{"type": text}
	case reflect.Map:
		return schema{"type": []string{"object", "null"}, "additionalProperties": schemaOf(t.Elem(), field{})}
	case reflect.Slice:
		items := schemaOf(t.Elem(), field{required: true})
		if f.least > 0 {
			return schema{"type": "array", "items": items, "minItems": f.least}
		}
		return schema{"type": []string{"array", "null"}, "items": items}
	}
	return objectSchema(t, f)
}

func objectSchema(t reflect.Type, parent field) schema {
	properties, required := schema{}, []string{}
	for _, f := range fieldsOf(t) {
		property := schemaOf(t.Field(f.index).Type, f)
		property["description"], properties[f.key] = t.Field(f.index).Tag.Get("doc"), property
		if f.required {
			required = append(required, f.key)
		}
	}
	s := schema{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		s["required"] = required
	} else if !parent.required {
		s["type"] = []string{"object", "null"}
	}
	each := func(keys ...string) (choices []schema) {
		for _, key := range keys {
			choices = append(choices, schema{"required": []string{key}})
		}
		return choices
	}
	switch t {
	case reflect.TypeFor[File]():
		s["$schema"], s["title"] = "http://json-schema.org/draft-07/schema#", "Flotilla fleet file"
		s["patternProperties"] = schema{"^" + extension: schema{"description": "A place for YAML anchors."}}
	case reflect.TypeFor[Release]():
		s["anyOf"] = each("clusters", "selector")
	case reflect.TypeFor[Layer]():
		s["oneOf"] = each("file", "inline", "secret", "configMap")
	}
	return s
}

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	want, err := json.MarshalIndent(schemaOf(reflect.TypeFor[File](), field{}), "", "  ")
	check(t, err)
	if want = append(want, '\n'); *update {
		check(t, os.WriteFile(schemaFile, want, 0o644))
	}
	got, err := os.ReadFile(schemaFile)
	if check(t, err); !bytes.Equal(got, want) {
		t.Error("docs/fleet.schema.json is out of date: run this test with -update")
	}
}

func TestTheSchemaAgreesWithTheParser(t *testing.T) {
	published, err := jsonschema.NewCompiler().Compile(schemaFile)
	check(t, err)
	validate := func(text string) error {
		var document any
		check(t, k8syaml.Unmarshal([]byte(text), &document))
		return published.Validate(document)
	}
	for _, text := range []string{example(t), everyKey} {
		check(t, validate(text))
	}
	for text := range misshapen {
		if validate(text) == nil {
			t.Errorf("the schema takes:\n%s", text)
		}
	}
}

func TestEveryKeyIsInTheManualAndInATest(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/fleet.md")
	check(t, err)
	for _, value := range []any{File{}, Release{}, Layer{}, Reference{}, Drift{}, Ignore{}, Rollout{}, Wave{}} {
		for _, f := range fieldsOf(reflect.TypeOf(value)) {
			if !bytes.Contains(manual, []byte("`"+f.key+"`")) || !bytes.Contains([]byte(everyKey), []byte(f.key+":")) {
				t.Errorf("the key %s is missing from docs/fleet.md or from everyKey", f.key)
			}
		}
	}
}
