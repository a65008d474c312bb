package instrument_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/instrument"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// stepper is a simulated executor, which refuses the namespace "outside" before its first step.
type stepper struct{ module.Cluster }

func (stepper) Create(_ context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	if cmd.GetRelease().GetNamespace() == "outside" {
		return &modulev1.Result{Problem: &flotillav1.Problem{Reason: problem.PermissionDenied}}, nil
	}
	events(&flotillav1.Event{Detail: &flotillav1.Event_Step{Step: &flotillav1.StepStarted{Name: "check"}}})
	return &modulev1.Result{Wrote: true}, nil
}

// install runs a command in each namespace, with a simulated API server for the
// Events, and returns the log once the kit is closed.
func install(ctx context.Context, t *testing.T, api http.HandlerFunc, namespaces ...string) string {
	t.Helper()
	server := httptest.NewServer(api)
	defer server.Close()
	var log strings.Builder
	kit, err := instrument.Start(ctx, "test", instrument.Settings{}, prometheus.NewRegistry(), hclog.New(&hclog.LoggerOptions{Output: &log}))
	if err != nil {
		t.Fatal(err)
	}
	config := &rest.Config{Host: server.URL}
	kit.Watch(config)
	executor, err := kit.Executor(stepper{}, config)
	if err != nil {
		t.Fatal(err)
	}
	for _, namespace := range namespaces {
		if _, err := executor.Create(ctx, &modulev1.Command{OperationId: "op-1", Release: &flotillav1.ReleaseRef{Namespace: namespace, Name: "web"}}, nil); err != nil {
			t.Fatal(err)
		}
	}
	kit.Close()
	return log.String()
}

func TestAMissingPermissionIsLoggedOnce(t *testing.T) {
	log := install(t.Context(), t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "outside") {
			t.Error("a command that was out of scope left an Event")
		}
		w.WriteHeader(http.StatusForbidden)
	}, "outside", "a", "b")
	if strings.Count(log, "Events are refused") != 1 {
		t.Errorf("want one warning in:\n%s", log)
	}
}

func TestEventsThatHangDelayNoCommand(t *testing.T) {
	var requests atomic.Int32
	namespaces := strings.Fields(strings.Repeat("a ", 2000))
	log := install(t.Context(), t, func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}, namespaces...)
	if got := strings.Count(log, "command ended"); got != len(namespaces) || requests.Load() > 100 {
		t.Errorf("%d commands ended, with %d requests", got, requests.Load())
	}
}

func TestKubernetesIsToldOfTheTraceEvenWithTracingOff(t *testing.T) {
	const parent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
	for _, want := range []string{parent, ""} {
		var got atomic.Pointer[string]
		install(tracing.Adopt(t.Context(), want), t, func(_ http.ResponseWriter, r *http.Request) { got.Store(new(r.Header.Get("traceparent"))) }, "a")
		if got.Load() == nil || *got.Load() != want {
			t.Errorf("the API server was not sent the context %q", want)
		}
	}
}
