package manifest_test

import (
	"slices"
	"strings"
	"testing"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const stream = `---
# Source: app/templates/empty.yaml
---
# Source: app/templates/list.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleList
items:
- metadata: {name: untyped}
- {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod, metadata: {generateName: p-}}]}
---
{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "n", "labels": {"a": null}},
 "data": {"kept": "eA==", "both": "eA=="}, "stringData": {"both": "y"}, "size": 9007199254740993}
`

func parse(t *testing.T, text string) []*manifest.Object {
	t.Helper()
	objects, err := manifest.Parse(text, "input")
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func encoded(t *testing.T, o *manifest.Object) string {
	t.Helper()
	object, err := o.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return string(object.GetContent().GetData())
}

func TestParse(t *testing.T) {
	want := []string{"app/templates/list.yaml: Role untyped", "app/templates/list.yaml: Pod ", "input: Secret n/s"}
	for _, text := range []string{stream, strings.ReplaceAll(stream, "\n", "\r\n"), strings.TrimSpace(stream)} {
		var got []string
		for _, o := range parse(t, text) {
			got = append(got, o.Source+": "+manifest.IDOf(o.Ref()).String())
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestParseNamesTheTemplateAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"a: [":                      "line",
		"apiVersion: v1":            "no kind",
		"kind: Pod":                 "no valid apiVersion",
		"apiVersion: v1\nkind: Pod": "no metadata.name",
		"kind: List\nitems: 3":      "must be a list",
	} {
		_, err := manifest.Parse("# Source: bad.yaml\n"+text, "input")
		if !problem.Is(err, problem.Chart) || !strings.HasPrefix(err.Error(), "bad.yaml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestASecretFromParsingToRedaction(t *testing.T) {
	secret, release := parse(t, stream)[2], &flotillav1.ReleaseRef{Namespace: "n", Name: "r"}
	if err := secret.FoldStringData(); err != nil {
		t.Fatal(err)
	}
	if err := secret.Claim(release); err != nil {
		t.Fatal(err)
	}
	text := encoded(t, secret)
	for _, want := range []string{`"data":{"both":"eQ==","kept":"eA=="}`, `"a":""`, `"size":9007199254740993`} {
		if !strings.Contains(text, want) || strings.Contains(text, "stringData") {
			t.Errorf("%s lacks %s", text, want)
		}
	}
	if !manifest.OwnedBy(secret, release) || manifest.OwnedBy(secret, &flotillav1.ReleaseRef{Namespace: "other", Name: "r"}) {
		t.Errorf("the owner is %v", manifest.Owner(secret))
	}
	secret.Redact()
	if text := encoded(t, secret); !strings.Contains(text, `"data":{"both":"","kept":""}`) {
		t.Errorf("not redacted: %s", text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(stream)
	f.Add("apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a}\nspec: {versions: [{served: true}, 1]}")
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := manifest.Parse(text, "input")
		if err != nil && !problem.Is(err, problem.Chart) {
			t.Fatalf("untyped error: %v", err)
		}
		for _, o := range objects {
			o.DefinedKinds()
			if o.FoldStringData() != nil || o.Claim(&flotillav1.ReleaseRef{Name: "r"}) != nil {
				continue
			}
			decoded, err := manifest.Decode([]byte(encoded(t, o)))
			if err != nil || manifest.Owner(decoded).GetName() != "r" {
				t.Fatalf("%s came back as %v, %v", encoded(t, o), decoded, err)
			}
		}
	})
}
