package render

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
)

// counted is a Sharing that counts the renders of its pool.
type counted struct {
	*Sharing
	renders atomic.Int32
}

// newCounted keeps its offers for longer than a slow machine could need.
func newCounted(pool *Pool) *counted {
	c := &counted{Sharing: NewSharing(pool)}
	c.lifetime = time.Hour
	return c
}

func (c *counted) render(t *testing.T, s *sample, cluster string, change func(*chart.Input)) *chart.Output {
	in := s.in
	in.Release, in.Chart = proto.CloneOf(in.Release), proto.CloneOf(in.Chart)
	if in.Release.Cluster = cluster; change != nil {
		change(&in)
	}
	ctx := tracing.WithTimer(t.Context(), func(string, time.Duration) { c.renders.Add(1) })
	out, err := c.Render(ctx, in, func(context.Context) ([]byte, error) { return s.archive, nil }, s.lookup)
	if err != nil {
		t.Error(err)
		return &chart.Output{}
	}
	return out
}

func TestOnlyARepeatableRenderIsShared(t *testing.T) {
	t.Parallel()
	const clusters = 4
	pool := newPool(t, Options{Workers: 2})
	notes := func(template string) charttest.Files { return charttest.Files{"templates/NOTES.txt": template} }
	for name, c := range map[string]struct {
		files             charttest.Files
		renders, distinct int
	}{
		"pure":             {notes(`{{ .Release.Name | sha256sum }}`), 1, 1},
		"branch not taken": {notes(`{{ if .Values.generate }}{{ randAlphaNum 20 }}{{ end }}`), 1, 1},
		"password":         {notes(`{{ randAlphaNum 20 }}`), clusters, clusters},
		"salt":             {notes(`{{ encryptAES "key" "text" }}`), clusters, clusters},
		"clock":            {notes(`{{ date "2006" "" | len }}`), clusters, 1},
		"order of a map":   {notes(`{{ keys (dict "a" 1) (dict "b" 2) }}`), clusters, 1},
		"made up for tpl":  {notes(`{{ tpl (print "{{ tpl (print \"{{ uu\" \"idv4 }}\") . }}") . }}`), clusters, clusters},
		"lookup":           {notes(`{{ (lookup "v1" "Secret" "a" "b").metadata.name }}`), clusters, clusters},
		"hook":             {charttest.Files{"templates/hook.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: {{ uuidv4 }}, annotations: {helm.sh/hook: pre-install}}}`}, clusters, clusters},
		"include in a value's tpl": {charttest.Files{
			"values.yaml":         `text: '{{ include "password" . }}'`,
			"templates/_a.tpl":    `{{ define "password" }}{{ randAlpha 20 }}{{ end }}`,
			"templates/NOTES.txt": `{{ tpl .Values.text . }}`,
		}, clusters, clusters},
		"lookup in a library's tpl": {charttest.Files{
			"charts/lib/Chart.yaml":       charttest.Metadata("lib") + "type: library\n",
			"charts/lib/templates/_a.tpl": `{{ define "old" }}{{ tpl "{{ (lookup \"v1\" \"Secret\" \"a\" \"b\").metadata.name }}" . }}{{ end }}`,
			"templates/NOTES.txt":         `{{ include "old" . }}`,
		}, clusters, clusters},
		"subchart": {charttest.Files{
			"charts/db/Chart.yaml":       charttest.Metadata("db"),
			"charts/db/templates/a.yaml": charttest.ConfigMap("a", `"{{ randBytes 20 }}"`),
		}, clusters, clusters},
	} {
		t.Run(name, func(t *testing.T) {
			sharing, s := newCounted(pool), newSample(t, c.files)
			s.lookup = func(_ context.Context, r *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
				return &modulev1.LookupResult{Json: fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Secret","metadata":{"name":%q}}`, r.GetRelease().GetCluster())}, nil
			}
			outputs := make([]*chart.Output, clusters)
			var renders sync.WaitGroup
			for i := range outputs {
				renders.Go(func() { outputs[i] = sharing.render(t, s, fmt.Sprint("edge-", i), nil) })
			}
			renders.Wait()
			distinct := map[string]bool{}
			for _, out := range outputs {
				distinct[out.Content.String()] = true
			}
			if got := int(sharing.renders.Load()); got != c.renders || len(distinct) != c.distinct {
				t.Errorf("%d renders gave %d outputs, want %d and %d", got, len(distinct), c.renders, c.distinct)
			}
		})
	}
}

// Charts keep a generated password in their scope, so that all their templates use
// the same. Left in the worker's loaded chart, it would be the next cluster's too.
func TestNoPasswordStaysInALoadedChart(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1})
	const values = "auth: {a: 1}\nlist: [{a: 1}]\nglobal: {auth: {a: 1}, list: [{a: 1}]}\nexports: {out: {imported: {a: 1}}}\n"
	files := charttest.Files{
		"Chart.yaml":  charttest.Metadata("app") + "dependencies: [{name: db, version: '*', alias: main, import-values: [out]}]\n",
		"values.yaml": values, "charts/db/values.yaml": values, "charts/undeclared/values.yaml": values, "charts/db/charts/inner/values.yaml": values,
		"charts/db/Chart.yaml":              charttest.Metadata("db"),
		"charts/db/charts/inner/Chart.yaml": charttest.Metadata("inner"),
		"charts/undeclared/Chart.yaml":      charttest.Metadata("undeclared"),
		"templates/NOTES.txt": `
			{{- $places := list .Release .Values.imported (index .Chart.Dependencies 0) }}
			{{- range list . .Subcharts.main .Subcharts.main.Subcharts.inner .Subcharts.undeclared }}
				{{- $places = concat $places (list . .Chart .Values .Values.auth (first .Values.list) .Values.global.auth (first .Values.global.list)) }}
			{{- end }}
			{{- range $i, $place := $places }}{{ with $place.password }}left in place {{ $i }}; {{ end }}{{ end }}
			{{- range $places }}{{ $_ := set . "password" (randAlphaNum 20) }}{{ end }}`,
	}
	s := newSample(t, files)
	for range 2 {
		s.wantNotes(t, pool, "")
	}
	if s.fetches.Load() != 1 {
		t.Errorf("the chart was loaded %d times, so this shows nothing", s.fetches.Load())
	}
}

func TestARenderIsSharedOnlyForTheSameInputs(t *testing.T) {
	t.Parallel()
	sharing, s := newCounted(newPool(t, Options{Workers: 1})), printing(t, "same")
	s.in.Capabilities = &modulev1.Capabilities{Digest: "claimed", Version: "v1.37.0"}
	sharing.render(t, s, "first", nil).Content.Notes = "changed by its receiver"
	if got := sharing.render(t, s, "second", nil).Content.GetNotes(); got != "same" {
		t.Errorf("the second cluster got %q", got)
	}
	for name, change := range map[string]func(*chart.Input){
		"values":    func(in *chart.Input) { in.Chart.Values = []byte(`{"a":1}`) },
		"namespace": func(in *chart.Input) { in.Release.Namespace = "other" },
		"revision":  func(in *chart.Input) { in.Revision++ },
		"APIs under the same digest": func(in *chart.Input) {
			in.Capabilities = &modulev1.Capabilities{Digest: "claimed", Version: "v1.37.0", ApiVersions: []string{"a/v1"}}
		},
		"a cluster that asks again": func(in *chart.Input) { in.Release.Cluster = "first" },
	} {
		before := sharing.renders.Load()
		if sharing.render(t, s, "third", change); sharing.renders.Load() == before {
			t.Errorf("%s: the render was shared", name)
		}
	}
}

func TestNoClusterWaitsForAnothersLookup(t *testing.T) {
	t.Parallel()
	sharing, s := newCounted(newPool(t, Options{Workers: 1})), printing(t, `{{ lookup "v1" "Secret" "a" "b" }}`)
	asked, answer := make(chan struct{}), make(chan struct{})
	s.lookup = func(_ context.Context, r *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
		if r.GetRelease().GetCluster() == "hung" {
			close(asked)
			<-answer
		}
		return &modulev1.LookupResult{}, nil
	}
	var hung sync.WaitGroup
	hung.Go(func() { sharing.render(t, s, "hung", nil) })
	<-asked
	sharing.render(t, s, "well", nil)
	close(answer)
	hung.Wait()
}
