package render

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestTimeLimit(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1, Timeout: 200 * time.Millisecond})
	worker := idleWorkers(t, pool)[0]
	_, err := printing(t, endless).render(t.Context(), pool)
	wantProblem(t, err, problem.Limit, "time limit of 200ms")
	if worker.cmd.ProcessState == nil || slices.Contains(idleWorkers(t, pool), worker) {
		t.Error("the worker was not replaced")
	}
}

func wantRefused(t *testing.T, pool *Pool, limit string, templates map[string]string) {
	for name, template := range templates {
		t.Run(name, func(t *testing.T) {
			_, err := printing(t, template).render(t.Context(), pool)
			wantProblem(t, err, problem.Limit, limit)
			wantWorking(t, pool)
		})
	}
}

func TestChartsThatSwell(t *testing.T) {
	t.Parallel()
	wantRefused(t, newPool(t, Options{Workers: 1, MemoryLimit: minMemoryLimit}), "memory limit of 256 MiB", map[string]string{
		"one allocation": `{{ repeat 100000000000 "x" | len }}`,
		"doubling":       `{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`,
		"output":         `{{ $s := repeat 1000000 "x" }}{{ range 1000000 }}{{ $s }}{{ end }}`,
	})
}

func TestChartsThatRecurse(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1})
	wantRefused(t, pool, "recursion limit", map[string]string{
		"tpl":      `{{ $_ := set .Values "t" "{{ tpl .Values.t . }}" }}{{ tpl .Values.t . }}`,
		"template": `{{ define "again" }}{{ template "again" }}{{ end }}{{ template "again" }}`,
		"include":  `{{ define "again" }}{{ include "again" . }}{{ end }}{{ include "again" . }}`,
		"a map":    `{{ $d := dict }}{{ set $d "d" $d }}`,
	})
	const deepest = `{{ define "down" }}{{ if . }}{{ range list . }}{{ with . }}{{ trim (print (include "down" (sub . 1))) }}{{ end }}{{ end }}
		{{- else }}bottom{{ end }}{{ end }}{{ include "down" 1000 }}`
	printing(t, deepest).wantNotes(t, pool, "bottom")
}

func TestLoopsHoldNobodyUp(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 1})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	loops := []<-chan error{printing(t, endless).start(ctx, t, pool), printing(t, endless+" ").start(ctx, t, pool)}
	wantWorking(t, pool)

	cancel()
	for _, ended := range loops {
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("a loop ended with %v", err)
		}
	}
	wantWorking(t, pool)
}

func TestKilledWorkersCostNoRender(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 2})
	for _, worker := range idleWorkers(t, pool) {
		worker.kill()
	}
	wantWorking(t, pool)
}

func TestCloseEndsRendersAndWorkers(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Options{Workers: 2})
	workers := idleWorkers(t, pool)
	ended := printing(t, endless).start(t.Context(), t, pool)
	pool.Close()
	wantProblem(t, <-ended, problem.Unavailable, "shutting down")
	for _, worker := range workers {
		if worker.cmd.ProcessState == nil {
			t.Errorf("worker %d still runs", worker.cmd.Process.Pid)
		}
	}
}

// A server that is killed closes nothing but its pipes.
func TestALoopingWorkerEndsWithItsInput(t *testing.T) {
	t.Parallel()
	worker, err := startProcess(t.Context(), DefaultMemoryLimit)
	check(t, err)
	s := printing(t, endless)
	_, err = worker.exchange(&order{Render: &s.in})
	check(t, err)
	check(t, worker.in.Encode(&order{Answer: s.archive}))
	check(t, worker.stdin.Close())
	check(t, worker.cmd.Wait())
}
