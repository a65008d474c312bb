package render

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
	"github.com/flotilla-sh/flotilla/internal/digest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// endless is a template that takes no memory and never returns.
const endless = `{{ $all := until 10000 }}{{ range $all }}{{ range $all }}{{ range $all }}{{ end }}{{ end }}{{ end }}`

func TestMain(m *testing.M) {
	if IsWorker() {
		if err := RunWorker(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// newPool has no time limit that a slow machine could reach, unless one is given.
func newPool(t testing.TB, options Options) *Pool {
	t.Helper()
	if options.Timeout == 0 {
		options.Timeout = 5 * time.Minute
	}
	pool, err := NewPool(options)
	check(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// sample is a chart to render.
type sample struct {
	archive []byte
	in      chart.Input
	lookup  chart.Lookup
	fetches atomic.Int32
}

func newSample(t testing.TB, files charttest.Files) *sample {
	archive := charttest.Chart(t, files)
	return &sample{archive: archive, in: chart.Input{
		Release: &flotillav1.ReleaseRef{Cluster: "edge", Namespace: "store", Name: "shop"},
		Chart:   &flotillav1.ChartInput{Digest: digest.Of(archive)},
	}}
}

// printing returns a chart whose notes are one template.
func printing(t testing.TB, template string) *sample {
	return newSample(t, charttest.Files{"templates/NOTES.txt": template})
}

func (s *sample) render(ctx context.Context, pool *Pool) (*chart.Output, error) {
	return pool.Render(ctx, s.in, func(context.Context) ([]byte, error) {
		s.fetches.Add(1)
		return s.archive, nil
	}, s.lookup)
}

// start renders in the background, and returns once a worker has the chart.
func (s *sample) start(ctx context.Context, t *testing.T, pool *Pool) <-chan error {
	t.Helper()
	ended := make(chan error, 1)
	go func() {
		_, err := s.render(ctx, pool)
		ended <- err
	}()
	eventually(t, func() bool { return s.fetches.Load() > 0 })
	return ended
}

func (s *sample) wantNotes(t *testing.T, pool *Pool, want string) {
	t.Helper()
	out, err := s.render(t.Context(), pool)
	check(t, err)
	if got := out.Content.GetNotes(); got != want {
		t.Errorf("rendered %q, want %q", got, want)
	}
}

func wantWorking(t *testing.T, pool *Pool) {
	t.Helper()
	printing(t, "{{ .Release.Name }}").wantNotes(t, pool, "shop")
}

// idleWorkers waits until the pool has at least as many as it keeps warm.
func idleWorkers(t *testing.T, pool *Pool) (idle []*process) {
	t.Helper()
	eventually(t, func() bool {
		pool.mu.Lock()
		defer pool.mu.Unlock()
		idle = append(idle[:0], pool.idle...)
		return len(idle) >= pool.options.Workers
	})
	return idle
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	check(t, wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, 2*time.Minute, true,
		func(context.Context) (bool, error) { return holds(), nil }))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantProblem(t *testing.T, err error, reason flotillav1.Reason, says string) {
	t.Helper()
	if !problem.Is(err, reason) || !strings.Contains(err.Error(), says) {
		t.Fatalf("got %s (%.1000v), want %s with %q", problem.ReasonOf(err), err, reason, says)
	}
}
