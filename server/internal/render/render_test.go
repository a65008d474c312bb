package render

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestAWorkerRendersAsTheLibraryDoes(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1})
	s := newSample(t, charttest.Files{
		"templates/a.yaml":    charttest.ConfigMap("a", `"{{ .Values }} {{ .Release }}"`),
		"templates/hook.yaml": "kind: Job\nmetadata: {name: j, annotations: {helm.sh/hook: test}}",
		"crds/a.yaml": `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "as.b"},
			"spec": {"group": "b", "names": {"kind": "A"}, "versions": [{"name": "v1", "served": true}]}}`,
	})
	s.in.Chart.Values, s.in.WantChartFiles = []byte(`{"n": 1000000}`), true
	bundle, err := chart.Load(s.archive)
	check(t, err)

	// A post-renderer that prints nothing differs from none.
	for _, s.in.PostRendered = range []*flotillav1.RenderedFiles{nil, {}} {
		want, err := bundle.Render(t.Context(), s.in, nil)
		check(t, err)
		want.CRDFiles = nil
		got, err := s.render(t.Context(), pool)
		check(t, err)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %v\nwant %v", got, want)
		}
	}
}

func TestWorkersKeepTheChartsUsedLast(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1})
	idleWorkers(t, pool)
	often, once := printing(t, "often"), printing(t, "once")
	once.wantNotes(t, pool, "once")
	for i := range maxCachedCharts {
		often.wantNotes(t, pool, "often")
		printing(t, fmt.Sprint(i)).wantNotes(t, pool, fmt.Sprint(i))
	}
	once.wantNotes(t, pool, "once")
	if often.fetches.Load() != 1 || once.fetches.Load() != 2 {
		t.Errorf("the charts were fetched %d and %d times, want 1 and 2", often.fetches.Load(), once.fetches.Load())
	}
}

func TestErrorsKeepTheirReasonAndTheWorker(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1})
	before := idleWorkers(t, pool)

	_, err := printing(t, "\n{{ fail `no` }}").render(t.Context(), pool)
	wantProblem(t, err, problem.Chart, "templates/NOTES.txt:2")
	_, err = pool.Render(t.Context(), printing(t, "").in, func(context.Context) ([]byte, error) {
		return nil, problem.New(problem.ContentMissing, "upload it again")
	}, nil)
	wantProblem(t, err, problem.ContentMissing, "upload it again")
	_, err = pool.Render(t.Context(), printing(t, "").in, func(context.Context) ([]byte, error) { panic("a bug") }, nil)
	wantProblem(t, err, problem.Internal, "a bug")

	if !slices.Equal(idleWorkers(t, pool), before) {
		t.Error("the worker was replaced")
	}
}

func TestWarningsStayWithTheirRenderAndHoldNoValues(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1})
	s := newSample(t, charttest.Files{"values.yaml": "db: {password: hunter2}"})
	for _, test := range [][2]string{{`{"db": {"password": {}}}`, "sample.db.password"}, {"", "[]"}} {
		s.in.Chart.Values = []byte(test[0])
		out, err := s.render(t.Context(), pool)
		check(t, err)
		if said := fmt.Sprint(out.Warnings); !strings.Contains(said, test[1]) || strings.Contains(said, "hunter2") {
			t.Errorf("with %s the warnings are %s", test[0], said)
		}
	}
}

func TestConcurrentRendersGetTheirOwnOutput(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 2})
	var group sync.WaitGroup
	for i := range 60 {
		s := printing(t, fmt.Sprint(i%3, " {{ .Release.Revision }}"))
		s.in.Revision = int32(i)
		group.Go(func() {
			out, err := s.render(t.Context(), pool)
			if err != nil || out.Content.GetNotes() != fmt.Sprint(i%3, i) {
				t.Errorf("render %d gave %v, %v", i, out, err)
			}
		})
	}
	group.Wait()
}

func TestInvalidOptions(t *testing.T) {
	for says, options := range map[string]Options{"workers": {Workers: -1}, "--render-timeout": {Timeout: -1}, "256 MiB": {MemoryLimit: 1 << 20}} {
		if _, err := NewPool(options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v gave %v", options, err)
		}
	}
}
