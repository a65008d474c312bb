package chart_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const widgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget}
  versions: [{name: v1, served: true}, {name: v0, served: false}]
`

func TestCapabilitiesAreTheClusters(t *testing.T) {
	content := printing("{{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions }}")
	content["Chart.yaml"] = charttest.Metadata("sample") + "kubeVersion: '>=1.30.0-0'\n"
	content["crds/widgets.yaml"] = widgets
	in := install("")
	in.Capabilities = &modulev1.Capabilities{Version: "v1.31.2-gke.7", Major: "1", Minor: "31+", ApiVersions: []string{"v1"}}
	wantText(t, render(t, content, in).Content.GetNotes(), "v1.31.2-gke.7 31+ [v1]")

	in.WithCRDAPIs, in.APIVersions = true, []string{"extra/v2"}
	wantText(t, render(t, content, in).Content.GetNotes(), "v1.31.2-gke.7 31+ [v1 extra/v2 example.com/v1 example.com/v1/Widget]")

	in.KubeVersion = "1.29.0"
	_, err := try(t, content, in)
	wantProblem(t, err, problem.Chart, ">=1.30.0-0", "v1.29.0")
}

func TestCRDsComeOnceFromEnabledCharts(t *testing.T) {
	out := render(t, files{
		"Chart.yaml":             charttest.Metadata("sample") + "dependencies: [{name: idle, version: 0.1.0, condition: idle.enabled}]\n",
		"crds/widgets.yaml":      widgets,
		"crds/README.md":         "Not: [YAML",
		"charts/same/Chart.yaml": charttest.Metadata("same"), "charts/same/crds/w.yaml": widgets,
		"charts/idle/Chart.yaml": charttest.Metadata("idle"), "charts/idle/crds/g.yaml": strings.ReplaceAll(widgets, "widgets", "gadgets"),
	}, install(`{"idle": {"enabled": false}}`))
	if len(out.CRDs) != 1 || out.CRDs[0].GetRef().GetName() != "widgets.example.com" || len(out.CRDKinds) != 1 || len(out.CRDFiles) != 2 {
		t.Errorf("got the CRDs %v, of the kinds %v, from %d files", out.CRDs, out.CRDKinds, len(out.CRDFiles))
	}
}

func TestLookup(t *testing.T) {
	bundle, err := chart.Load(charttest.Chart(t, printing(`{{ (lookup "v1" "Secret" "store" "db").count }}`+"\n"+`{{ lookup "v1" "Secret" "store" "other" }}`)))
	check(t, err)
	var denied error
	lookup := func(_ context.Context, r *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
		if r.GetRelease().GetCluster() == "edge" && r.GetApiVersion() == "v1" && r.GetKind() == "Secret" && r.GetNamespace() == "store" && r.GetName() == "db" {
			return &modulev1.LookupResult{Json: []byte(`{"count": 1000000}`)}, nil
		}
		return &modulev1.LookupResult{}, denied
	}
	out, err := bundle.Render(t.Context(), install(""), lookup)
	check(t, err)
	wantText(t, out.Content.GetNotes(), "1000000\nmap[]")

	denied = problem.New(problem.ClusterOffline, "edge has gone")
	_, err = bundle.Render(t.Context(), install(""), lookup)
	wantProblem(t, err, problem.ClusterOffline, "sample/templates/NOTES.txt:2", "edge has gone")
}

func TestLookupsSeeTheChartsCRDs(t *testing.T) {
	content := printing(`{{ (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "widgets.example.com").spec.group }}
		{{- lookup "example.com/v1" "Widget" "" "a" }} {{ (lookup "example.com/v1" "Widget" "" "").items }}`)
	content["crds/widgets.yaml"] = widgets
	bundle, err := chart.Load(charttest.Chart(t, content))
	check(t, err)
	lookup := func(_ context.Context, r *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
		if r.GetKind() == "Widget" {
			return &modulev1.LookupResult{Json: []byte(`{"items": ["live"]}`)}, nil
		}
		return &modulev1.LookupResult{}, nil
	}
	for served, want := range map[string]string{"v1": "example.commap[] []", "example.com/v1/Widget": "example.commap[items:[live]] [live]"} {
		in := install("")
		in.WithCRDAPIs, in.Capabilities = true, &modulev1.Capabilities{ApiVersions: []string{served}}
		out, err := bundle.Render(t.Context(), in, lookup)
		check(t, err)
		wantText(t, out.Content.GetNotes(), want)
	}
}

func TestNotes(t *testing.T) {
	in := install("")
	in.Chart.RenderSubchartNotes = true
	wantText(t, render(t, umbrella(t), in).Content.GetNotes(), "Installed shop.\n\nA database.\n")
	wantText(t, render(t, printing(`{{ trunc 3 "éé" }}`), in).Content.GetNotes(), "é\uFFFD")
}

func TestPostRenderedFilesReplaceTheTemplates(t *testing.T) {
	content := files{"templates/a.yaml": charttest.ConfigMap("a", "{{ randAlpha 9 }}"), "templates/blank.yaml": "\n", "templates/NOTES.txt": "Hello"}
	in := install("")
	in.FilesOnly = true
	preview := render(t, content, in).Files
	if len(preview.GetFiles()) != 1 {
		t.Fatalf("the preview has %v", preview.GetFiles())
	}
	preview.Files["sample/templates/a.yaml"] += "immutable: true\n"

	in.FilesOnly, in.PostRendered = false, preview
	out := render(t, content, in)
	wantText(t, out.Content.GetManifest(), "---\n# Source: sample/templates/a.yaml\n"+preview.GetFiles()["sample/templates/a.yaml"]+"\n")
	wantText(t, out.Content.GetNotes(), "Hello")
}

func TestRendersLeaveTheBundleAsItWas(t *testing.T) {
	content := umbrella(t)
	content["Chart.yaml"] += "keywords: [b, a]\n"
	content["templates/a-meddles.yaml"] = `{{ $_ := set .Values.global "region" .Release.Revision }}{{ $_ := sortAlpha .Chart.Keywords }}`
	bundle, err := chart.Load(charttest.Chart(t, content))
	check(t, err)
	var group sync.WaitGroup
	for i := range 8 {
		in := install(fmt.Sprintf(`{"tags": {"spare": %t}, "db": {"enabled": %t}}`, i&1 == 0, i&2 == 0))
		want := render(t, content, in).Content
		group.Go(func() {
			out, err := bundle.Render(t.Context(), in, nil)
			if err != nil {
				t.Error(err)
				return
			}
			wantText(t, out.Content.String(), want.String())
		})
	}
	group.Wait()
}

func TestChartsSavedOnWindows(t *testing.T) {
	clean := files{
		"Chart.yaml":         charttest.Metadata("sample"),
		"values.yaml":        "greeting: |\n  grüß\n  dich\n---\nmore: true",
		"values.schema.json": "{\n\"required\": [\"more\"]\n}\n",
		"crds/widgets.yaml":  "---\n" + widgets + "---\n",
		"templates/a.yaml":   charttest.ConfigMap("a", "{{ quote .Values.greeting }}"),
	}
	want := render(t, clean, install(""))
	for name, save := range map[string]func(string) (string, error){
		"UTF-8":    unicode.UTF8BOM.NewEncoder().String,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
		"UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	} {
		t.Run(name, func(t *testing.T) {
			saved := files{}
			for path, text := range clean {
				var err error
				saved[path], err = save(strings.ReplaceAll(text, "\n", "\r\n"))
				check(t, err)
			}
			got := render(t, saved, install(""))
			// A template's line ends pass through, as they do in Helm.
			wantText(t, strings.ReplaceAll(got.Content.GetManifest(), "\r", ""), want.Content.GetManifest())
			wantText(t, fmt.Sprint(got.CRDs), fmt.Sprint(want.CRDs))
		})
	}
}
