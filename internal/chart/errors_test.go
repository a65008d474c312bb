package chart_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestFaultsOfAChartAreNamed(t *testing.T) {
	const secret = "hunter2"
	template := func(value string) files { return files{"templates/a.yaml": charttest.ConfigMap("a", value)} }
	subchart := func(path, content string) files {
		return files{"charts/db/Chart.yaml": charttest.Metadata("db"), "charts/db/" + path: content}
	}
	for name, test := range map[string]struct {
		files  files
		values string
		says   []string
	}{
		"syntax":           {template("{{ if }}"), "", []string{"sample/templates/a.yaml:6", "missing value"}},
		"unknown function": {template(`{{ env "HOME" }}`), "", []string{"sample/templates/a.yaml:6", `"env"`}},
		"nil pointer":      {template("{{ .Values.no.such }}"), "", []string{"sample/templates/a.yaml:6", ".Values.no.such"}},
		"required":         {template(`{{ required "give a host" .Values.host }}`), "", []string{"sample/templates/a.yaml:6", "give a host"}},
		"in a subchart":    {subchart("templates/b.yaml", "\n{{ fail `no` }}"), "", []string{"sample/charts/db/templates/b.yaml:2"}},
		"tpl fails":        {template("{{ tpl .Values.c . }}"), `{"c": "\"` + secret + `\" {{ .a.b }}"}`, []string{"a.yaml:6", ".Values.c", ".a.b"}},
		"tpl syntax":       {template("{{ tpl .Values.c . }}"), `{"c": "` + secret + ` {{ end }}"}`, []string{"a.yaml:6", "unexpected {{end}}"}},
		"invalid YAML":     {template("a: " + secret), "", []string{"sample/templates/a.yaml", "YAML", "line 6"}},
		"alias by mistake": {template("*" + secret), "", []string{"sample/templates/a.yaml", "begins with *"}},
		"map by mistake":   {template("{ {" + secret + "} }"), "", []string{"sample/templates/a.yaml", "begins with {"}},
		"tag by mistake":   {template("!!int " + secret), "", []string{"sample/templates/a.yaml", "begins with !"}},
		"invalid YAML in a later document": {
			files{"templates/a.yaml": charttest.ConfigMap("a", "a") + "---\n" + charttest.ConfigMap("b", "b: c")}, "", []string{"line 6", "after line 7"},
		},
		"binary output":      {template(`{{ b64dec "/w==" }}`), "", []string{"sample/templates/a.yaml", "b64enc"}},
		"invalid defaults":   {subchart("values.yaml", "a: b\n\tc: d"), "", []string{"charts/db", "values.yaml", "line 2"}},
		"invalid CRD":        {files{"crds/a.yaml": "a: ["}, "", []string{"sample/crds/a.yaml"}},
		"no version":         {files{"Chart.yaml": "name: sample"}, "", []string{"version is required"}},
		"future apiVersion":  {files{"Chart.yaml": "apiVersion: v9\nname: sample\nversion: 1.0.0"}, "", []string{`"v9"`}},
		"library":            {files{"Chart.yaml": charttest.Metadata("sample") + "type: library"}, "", []string{"not installable"}},
		"missing dependency": {files{"Chart.yaml": charttest.Metadata("sample") + "dependencies: [{name: db}]"}, "", []string{"db", "--dependency-update"}},
		"stray file":         {files{"charts/README.md": ""}, "", []string{"charts/README.md"}},
		"scalar for a chart": {subchart("values.yaml", ""), `{"db": "` + secret + `"}`, []string{"db", "must be a map"}},
		"invalid schema":     {files{"values.schema.json": "{"}, "", []string{"sample/values.schema.json", "not valid JSON"}},
		"schema of a subchart": {
			subchart("values.schema.json", `{"required": ["size"], "properties": {"password": {"pattern": "^[a-z]+$"}}}`),
			`{"db": {"password": "` + secret + `"}}`, []string{"db:", "'size'", "/password", "^[a-z]+$"},
		},
		"schema that refers to itself": {files{"values.schema.json": `{"$ref": "#"}`}, "", []string{"cycle"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := try(t, test.files, install(test.values))
			wantProblem(t, err, problem.Chart, test.says...)
			if strings.Contains(err.Error(), secret) {
				t.Errorf("a value is in: %v", err)
			}
		})
	}
}

func TestFaultsOfARequestAreNamed(t *testing.T) {
	_, err := try(t, nil, install("[]"))
	wantProblem(t, err, problem.Invalid, "JSON object")

	in := install("")
	in.KubeVersion = "newest"
	_, err = try(t, nil, in)
	wantProblem(t, err, problem.Invalid, "newest")

	in.Release.Name = "Not_A_Name"
	_, err = try(t, nil, in)
	wantProblem(t, err, problem.Invalid, "Not_A_Name")
}

func TestSchemasReadNoFileOrURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "other.json")
	check(t, os.WriteFile(file, []byte("{}"), 0o600))

	for _, ref := range []string{server.URL + "/other.json", "file://" + file, "other.json"} {
		for _, form := range []string{`{"$ref": %q}`, `{"properties": {"unset": {"items": {"$ref": %q}}}}`} {
			content := files{"charts/db/Chart.yaml": charttest.Metadata("db"), "charts/db/values.schema.json": fmt.Sprintf(form, ref)}
			in := install("")
			_, err := try(t, content, in)
			wantProblem(t, err, problem.Chart, "sample/charts/db/values.schema.json", "$ref", ref)

			in.Chart.SkipSchemaValidation = true
			render(t, content, in)
		}
	}
	_, err := try(t, files{"values.schema.json": fmt.Sprintf(`{"$schema": %q}`, server.URL)}, install(""))
	wantProblem(t, err, problem.Chart, "$schema", server.URL)
}

func TestSchemasMayReferToThemselvesAndToURNs(t *testing.T) {
	out := render(t, files{"values.schema.json": `{
		"$schema": "http://json-schema.org/draft-07/schema#",
		"definitions": {"count": {"type": "integer"}},
		"properties": {"a": {"$ref": "#/definitions/count"}, "b": {"$ref": "#/definitions/count"}, "c": {"$ref": "urn:example:thing"}}
	}`}, install(`{"a": 1, "b": 2.0, "c": "anything"}`))
	if len(out.Warnings) != 1 || !strings.Contains(out.Warnings[0], "urn:example:thing") {
		t.Errorf("the warnings are %q", out.Warnings)
	}
}
