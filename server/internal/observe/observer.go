// Package observe is what the server's parts tell of their work, and turns that
// into spans, metrics and webhooks.
//
// The probe port is open, so no label of a metric names a cluster, a release or a
// user. A nil Observer observes nothing.
package observe

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/trace"

	"github.com/flotilla-sh/flotilla/internal/instrument"
	"github.com/flotilla-sh/flotilla/internal/label"
	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/webhook"
)

// Observer is safe for concurrent use.
type Observer struct {
	kit *instrument.Kit
	// outbox is nil without --events-addr.
	outbox *webhook.Outbox

	operations            *prometheus.CounterVec
	durations, phases     *prometheus.HistogramVec
	drifts, driftsCorrect prometheus.Counter
}

// New returns an Observer. The outbox may be nil.
func New(kit *instrument.Kit, outbox *webhook.Outbox) *Observer {
	with := promauto.With(kit.Metrics)
	o := &Observer{
		kit: kit, outbox: outbox,
		operations: with.NewCounterVec(prometheus.CounterOpts{Name: "flotilla_operations_total", Help: "Finished operations."}, []string{"verb", "outcome"}),
		durations: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "flotilla_operation_duration_seconds", Help: "Time from an operation's start to its end.", Buckets: instrument.WorkBuckets(),
		}, []string{"verb"}),
		phases: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "flotilla_phase_duration_seconds", Help: "Time that the phases of operations, plans and previews took.", Buckets: instrument.WorkBuckets(),
		}, []string{"phase"}),
		drifts:        with.NewCounter(prometheus.CounterOpts{Name: "flotilla_drift_found_total", Help: "Times that a release was found to have drifted."}),
		driftsCorrect: with.NewCounter(prometheus.CounterOpts{Name: "flotilla_drift_corrections_total", Help: "Operations that put back drifted objects."}),
	}
	// A rate misses the first increase of a series that did not exist.
	for _, verb := range label.All[flotillav1.Verb]() {
		for _, outcome := range []string{"succeeded", "failed", "cancelled"} {
			o.operations.WithLabelValues(verb, outcome)
		}
	}
	return o
}

func (o *Observer) time(phase string, took time.Duration) {
	o.phases.WithLabelValues(phase).Observe(took.Seconds())
}

// Attempt begins a try at some work, in the trace of its request, and returns the
// function that ends it.
func (o *Observer) Attempt(ctx context.Context, work *storev1.Work) (context.Context, func(error)) {
	operation := work.GetOperation()
	ctx = tracing.Adopt(logging.WithOperation(ctx, operation.GetId()), work.GetTraceparent())
	if o == nil {
		return ctx, func(error) {}
	}
	began, waited := time.Now(), work.GetPrepared() == nil && work.GetUndoing() == nil
	if waited {
		began = operation.GetAccepted().AsTime()
	}
	ctx, span := o.kit.Tracer.Start(ctx, "operation "+label.Of(operation.GetVerb()),
		trace.WithTimestamp(began), tracing.Release(operation.GetRelease()), tracing.Operation(operation.GetId()))
	if waited {
		_, queue := o.kit.Tracer.Start(ctx, "queue", trace.WithTimestamp(began))
		queue.End()
	}
	return tracing.WithTimer(ctx, o.time), func(err error) { tracing.End(span, err) }
}

// Finished counts operations that have ended.
func (o *Observer) Finished(operations []*flotillav1.Operation) {
	if o == nil {
		return
	}
	for _, operation := range operations {
		o.count(operation)
	}
}

func (o *Observer) count(operation *flotillav1.Operation) {
	verb := label.Of(operation.GetVerb())
	o.operations.WithLabelValues(verb, label.Of(operation.GetState())).Inc()
	if started := operation.GetStarted(); started != nil {
		o.time("queue", started.AsTime().Sub(operation.GetAccepted().AsTime()))
		o.durations.WithLabelValues(verb).Observe(operation.GetFinished().AsTime().Sub(started.AsTime()).Seconds())
	}
	if webhook.Corrected(operation) {
		o.driftsCorrect.Inc()
	}
}

// Drifted counts a release that has been found to drift.
func (o *Observer) Drifted() {
	if o != nil {
		o.drifts.Inc()
	}
}

// Notifying reports whether webhooks are sent.
func (o *Observer) Notifying() bool { return o != nil && o.outbox != nil }

// Notify queues a webhook, if they are sent. It fails only if the store does, and
// is then to be repeated.
func (o *Observer) Notify(ctx context.Context, n *storev1.Notification) error {
	if !o.Notifying() {
		return nil
	}
	return o.outbox.Put(ctx, n)
}
