package objectdiff_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func object(t *testing.T, text string) (fields map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("---\n{"+text+"}"), &fields); err != nil {
		t.Fatal(err)
	}
	return fields
}

func path(t *testing.T, text string) objectdiff.Path {
	t.Helper()
	parsed, err := objectdiff.ParsePath(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return parsed
}

func show(fields []*flotillav1.FieldDiff) string {
	var lines []string
	for _, f := range fields {
		lines = append(lines, fmt.Sprintf("%s %s>%s", f.GetPath(), f.GetBefore(), f.GetAfter()))
	}
	return strings.Join(lines, "; ")
}

func TestFields(t *testing.T) {
	const secret = "apiVersion: v1, kind: Secret, "
	for _, c := range [][3]string{
		{"a: 1, b: null", "a: 1.0", ""},
		{"a: {b: 1}", "a: {b: '1', c: {d: <e>}}", `a.b 1>"1"; a.c.d >"<e>"`},
		{"", "emptyDir: {}", "emptyDir >{}"},
		{"data: {app.conf: a}", "data: {app.conf: b}", `data["app.conf"] "a">"b"`},
		{"c: [{name: a, v: 1}, {name: b}]", "c: [{name: new}, {name: a, v: 2}]", `c[name=a].v 1>2; c[name=b] {"name":"b"}>; c[name=new] >{"name":"new"}`},
		{"c: [{name: a}, {name: b}]", "c: [{name: b}, {name: a}]", `c [{"name":"a"},{"name":"b"}]>[{"name":"b"},{"name":"a"}]`},
		{"m: [{name: a, mountPath: /x}, {name: a, mountPath: /y}]", "m: [{name: a, mountPath: /x}]", `m[mountPath=/y] {"mountPath":"/y","name":"a"}>`},
		{"rules: [{verbs: [get]}]", "rules: [{verbs: [get, list]}]", `rules[0].verbs ["get"]>["get","list"]`},
		{secret + "data: {a: eA==, b: eQ==}", secret + "data: {a: eg==, b: eQ==}, stringData: [{name: hunter}]", "data.a >; stringData >"},
	} {
		if got := show(objectdiff.Fields(object(t, c[0]), object(t, c[1]))); got != c[2] {
			t.Errorf("%s to %s:\n got %s\nwant %s", c[0], c[1], got, c[2])
		}
	}
	created := object(t, secret+"data: {a: hunter}, metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter}}")
	if got := show(objectdiff.Fields(nil, created)); got != `apiVersion >"v1"; data >; kind >"Secret"; metadata >{"annotations":{}}` {
		t.Errorf("a new Secret: %s", got)
	}
	long := objectdiff.Fields(map[string]any{}, map[string]any{"a": strings.Repeat("x", 20000)})
	if got := long[0].GetAfter(); !strings.HasPrefix(got, `"(20002 bytes, sha256:`) {
		t.Errorf("a long value: %.100s", got)
	}
}

func TestHold(t *testing.T) {
	for _, c := range [][4]string{
		{"a: {b: 1, c: 1}", "a: {b: 2, c: 2}", "a.b", `{"a":{"b":2,"c":1}}`},
		{"a: {b: 1}", "", "a.b", `{}`},
		{"", "", "a.b[*].c", `{}`},
		{"a: {b: 1}", "a: {c: 2}", "a.*", `{"a":{"c":2}}`},
		{"a: {b.c: 1}", "a: {b.c: 2}", `.a."b.c"`, `{"a":{"b.c":2}}`},
		{"l: [{name: a, v: 1}, {name: b, v: 1}]", "l: [{name: x}, {name: b, v: 2}]", "l[*].v", `{"l":[{"name":"a","v":1},{"name":"b","v":2}]}`},
		{"l: [{name: a}, {name: b}]", "l: [{name: b}]", "l[name=a]", `{"l":[{"name":"b"}]}`},
		{"l: [{name: b}]", "l: [{name: a}, {name: b}]", "l[name=a]", `{"l":[{"name":"a"},{"name":"b"}]}`},
		{"l: [a, b]", "l: [c, d]", "l[1]", `{"l":["a","d"]}`},
	} {
		wanted := object(t, c[0])
		got, _ := json.Marshal(objectdiff.Hold(wanted, object(t, c[1]), []objectdiff.Path{path(t, c[2])}))
		if string(got) != c[3] || objectdiff.Fields(wanted, object(t, c[0])) != nil {
			t.Errorf("%q: got %s, and left the argument as %v", c, got, wanted)
		}
	}
}

func randomMap(r *rand.Rand, depth int) map[string]any {
	keys := []string{"a", "b.c", `"`, "*", "x y", "[0]", ""}
	fields := map[string]any{}
	for range 1 + r.IntN(3) {
		var value any = int64(r.IntN(2))
		if kind := r.IntN(3); depth > 0 && kind == 0 {
			value = randomMap(r, depth-1)
		} else if depth > 0 && kind == 1 {
			var items []any
			for _, name := range keys[:1+r.IntN(len(keys))] {
				item := randomMap(r, depth-1)
				item["name"], items = name, append(items, item)
			}
			value = items
		}
		fields[keys[r.IntN(len(keys))]] = value
	}
	return fields
}

func TestIgnoringTheDiffsOwnPathsLeavesNone(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		before, after := randomMap(r, 2), randomMap(r, 2)
		var paths []objectdiff.Path
		for _, field := range objectdiff.Fields(before, after) {
			paths = append(paths, path(t, field.GetPath()))
		}
		if left := objectdiff.Fields(before, objectdiff.Hold(after, before, paths)); left != nil {
			t.Fatalf("%v to %v leaves %s", before, after, show(left))
		}
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for _, text := range []string{"", "/spec/replicas", "a..b", "a[", "a[name=]", `a["b]`, `a["\q"]`, "a b"} {
		if err := objectdiff.CheckRules([]*flotillav1.IgnoreRule{{Paths: []string{text}}}); !problem.Is(err, problem.Invalid) {
			t.Errorf("%q: %v", text, err)
		}
	}
	if err := objectdiff.CheckRules([]*flotillav1.IgnoreRule{{Kind: strings.Repeat("x", 1<<20)}}); !problem.Is(err, problem.Limit) {
		t.Errorf("a huge rule: %v", err)
	}
}

func TestManifests(t *testing.T) {
	document := func(kind, metadata, rest string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {%s}, %s}\n", kind, metadata, rest)
	}
	diffs, err := objectdiff.Manifests(
		document("Secret", "name: same", "stringData: {a: x}")+document("Pod", "name: old", "")+document("ConfigMap", "name: c", "data: {a: b}"),
		document("Secret", "name: same, namespace: ns", "data: {a: eA==}")+document("ConfigMap", "name: c", "data: {a: c}")+document("Pod", "generateName: new-", ""), "ns")
	var got []string
	for _, diff := range diffs {
		got = append(got, fmt.Sprint(diff.GetAction(), " ", diff.GetRef().GetName(), " ", len(diff.GetFields())))
	}
	if want := "[ACTION_UPDATED c 1 ACTION_CREATED new-* 3 ACTION_DELETED old 0]"; err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}
