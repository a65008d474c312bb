package differential_test

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// randomness is where a chart puts passwords, certificates and their checksums.
type randomness struct {
	// fields has paths, by kind and name.
	fields map[string][]string
	// names are of objects, with a "?" for each random character.
	names []string
}

// findRandomness takes as random what two renders by Helm disagree on.
func (p *pair) findRandomness(chartArgs ...string) {
	p.t.Helper()
	render := func() []string {
		return splitManifest(fleettest.NewTool(p.t, p.helm.tool).OK(append([]string{"template", release}, chartArgs...)...))
	}
	first, second := render(), render()
	if len(first) != len(second) {
		p.t.Fatalf("Helm renders %d documents, and then %d", len(first), len(second))
	}
	p.random.fields = map[string][]string{}
	for i := range first {
		if first[i] == second[i] {
			continue
		}
		a, err := parse(first[i])
		fleettest.Check(p.t, err)
		b, err := parse(second[i])
		fleettest.Check(p.t, err)
		if name := a.GetName(); name != b.GetName() {
			stem := name[:strings.LastIndex(name, "-")+1]
			p.random.names = append(p.random.names, stem+strings.Repeat("?", len(name)-len(stem)))
		}
		id := p.random.id(a)
		for _, path := range flatten(a).differences(flatten(b)) {
			p.random.fields[id] = append(p.random.fields[id], path, strings.Replace(path, ".stringData.", ".data.", 1))
			p.t.Logf("random: %s %s", id, path)
		}
	}
}

func (r *randomness) name(name string) string {
	for _, pattern := range r.names {
		if len(name) == len(pattern) && strings.HasPrefix(name, strings.TrimRight(pattern, "?")) {
			return pattern
		}
	}
	return name
}

func (r *randomness) id(o *unstructured.Unstructured) string {
	return o.GetKind() + "/" + r.name(o.GetName())
}

// fieldsOf numbers the values of each random field as they first appear. So the
// tools still have to agree on whether an upgrade keeps a password, a rollback
// restores it, and the cluster has the one that the manifest has.
func (s *side) fieldsOf(o *unstructured.Unstructured) facts {
	fields, id := flatten(o), s.random.id(o)
	if s.seen == nil {
		s.seen = map[string][]string{}
	}
	for path, value := range fields {
		if key := id + path; slices.Contains(s.random.fields[id], path) {
			if !slices.Contains(s.seen[key], value) {
				s.seen[key] = append(s.seen[key], value)
			}
			fields[path] = fmt.Sprint("random value ", slices.Index(s.seen[key], value)+1)
		}
	}
	return fields
}

func flatten(o *unstructured.Unstructured) facts {
	fields := facts{}
	fields.add("", o.Object)
	return fields
}

// splitManifest drops only the separators, so no other byte goes uncompared.
func splitManifest(manifest string) []string { return strings.Split("\n"+manifest, "\n---\n") }

func parse(document string) (*unstructured.Unstructured, error) {
	o := &unstructured.Unstructured{}
	return o, yaml.Unmarshal([]byte(document), &o.Object)
}
