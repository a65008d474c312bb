package fleetfile

import (
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const exampleDir = "../../../examples/fleet"

func example(t testing.TB) string {
	data, err := os.ReadFile(exampleDir + "/fleet.yaml")
	check(t, err)
	return string(data)
}

func parse(text string) (*File, error) { return Parse("f.yaml", strings.NewReader(text), "default") }

// web is a sound file of four lines, to which a test adds.
const web = "releases:\n- name: web\n  chart: ./web\n  selector: env\n"

// misshapen has files that the schema refuses too, with the parser's message.
var misshapen = map[string]string{
	web + "  colour: red":                          `line 5: unknown key "colour" in an item of releases: the keys are name, namespace,`,
	web + "  depends_on: [db]":                     "line 5: unknown key \"depends_on\" in an item of releases: it is spelt dependsOn",
	web + "  x-note: 1":                            `line 5: unknown key "x-note"`,
	web + "rollout:\n  waves:\n  - soke: 1m":       `line 7: unknown key "soke" in an item of waves`,
	web + "  retries: many":                        `line 5: retries must be a whole number, not the text "many"`,
	web + "  retries: 1.5":                         "line 5: retries must be a whole number, not 1.5",
	web + "  retries: 11":                          "line 5: retries is over the limit of 10",
	web + "  wait:":                                "line 5: wait must be true or false, not empty",
	web + "  test: 1":                              "line 5: test must be true or false, not 1",
	web + "  timeout: 300":                         `line 5: timeout is "300": use a time such as 90s`,
	web + "  crds: replace":                        `line 5: crds is "replace": use create or upgrade or skip`,
	web + "  clusters: edge-1":                     `line 5: clusters must be a list, not the text "edge-1"`,
	web + "  values: {a: 1}":                       "line 5: values must be a list, not a map",
	web + "  values:\n  - inline: [1]":             "line 6: inline must be a map, not a list",
	web + "  values:\n  - {file: a, inline: {}}":   "line 6: an item of values needs exactly one of",
	web + "  values:\n  - secret: {key: a}":        "line 6: secret lacks the key name",
	web + "  values:\n  - {file: a, clusters: []}": "line 6: clusters must not be empty",
	web + "  values:\n  - {file: a, selector: ''}": "line 6: selector is \"\": a selector must not be empty",
	web + "rollout:\n  waves:\n  -\n  - count: 1":  "line 7: an item of waves is empty",
	web + "rollout:\n  waves:\n  - count: 0":       "line 7: count must be at least 1",
	web + "rollout: {failureBudget: 150%}":         `line 5: failureBudget is "150%"`,
	web + "apiVersion: flotilla.sh/v9":             `line 5: apiVersion is "flotilla.sh/v9": use flotilla.sh/v1`,
	"releases:\n- {name: web, chart: ./web}":       "line 2: release web needs clusters or a selector",
	"releases:\n- {name: web, selector: env}":      "line 2: an item of releases lacks the key chart",
	"releases: []":                                 "line 1: releases must not be empty",
	"- a":                                          "line 1: the file must be a map, not a list",
}

func refused(t *testing.T, text, want string) {
	t.Helper()
	if _, err := parse(text); err == nil || !strings.HasPrefix(err.Error(), "f.yaml") || !strings.Contains(err.Error(), want) {
		t.Errorf("%.300s\ngot  %v\nwant %s", text, err, want)
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range misshapen {
		refused(t, text, want)
	}
	const db = "- {name: db, chart: ./db, selector: env, "
	for text, want := range map[string]string{
		"# nothing\n":                "the file is empty",
		"a: \xe9":                    "save it as UTF-8",
		web + "\tname: db":           "line 5 has a tab",
		web + "  chart: ./other":     `line 5: the key "chart" is already on line 3`,
		web + "---\n" + web:          "line 5: a second YAML document",
		web + "  version: {{ tag }}": "line 5: a key must be text",
		web + "  values: [{file: a, selector: 'a=(' }]":                             "line 5: selector is \"a=(\": use a label selector",
		web + "  drift: {ignore: [paths: [/spec]]}":                                 "line 5: ",
		web + "rollout: {offlineExpiry: 1h}":                                        "line 5: offlineExpiry needs offline: defer",
		web + "  dependsOn: [db]":                                                   `line 2: release web depends on "db", which is not in the file`,
		web + "  dependsOn: [web]":                                                  "cycle: default/web → default/web",
		web + "  dependsOn: [db]\n" + db + "namespace: data, dependsOn: [web]}":     "line 6: the releases depend on each other in a cycle: default/web → data/db → default/web",
		web + "  dependsOn: [db]\n" + db + "namespace: a}\n" + db + "namespace: b}": "may be a/db or b/db",
	} {
		refused(t, text, want)
	}
}

func TestLimits(t *testing.T) {
	bomb := "x-a: &a [x, x, x, x, x, x, x, x, x, x]\n"
	for name := 'b'; name < 'm'; name++ {
		bomb += "x-" + string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+", ", 10) + "]\n"
	}
	for _, text := range []string{
		bomb + web,
		"x-a: &a [*a]\n" + web,
		web + strings.Repeat("#", maxBytes),
		web + strings.Repeat("- {name: a, chart: b, selector: c}\n", maxReleases),
	} {
		if _, err := parse(text); !problem.Is(err, problem.Limit) {
			t.Errorf("%.100s: %v, want a limit", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(example(f))
	f.Add(everyKey)
	for text := range misshapen {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parse(text)
		if err != nil {
			if !problem.Is(err, problem.Invalid) && !problem.Is(err, problem.Limit) {
				t.Fatalf("an error of the reason %s: %v", problem.ReasonOf(err), err)
			}
			return
		}
		file.Strategy()
		for _, r := range file.Releases {
			if targets := r.spec("").GetTargets(); len(targets.GetClusters()) == 0 && targets.GetSelector() == "" {
				t.Fatal("a release has no targets")
			}
			for _, layer := range r.Values {
				if layer.Inline != nil {
					_, err := yaml.Marshal(layer.Inline)
					check(t, err)
				}
			}
		}
	})
}
