// Package tracing marks the phases of work, for traces and for metrics.
//
// All that it needs travels in the context. Under one that has neither a span
// nor a timer, nothing is recorded. Package otlp makes the spans at the top.
package tracing

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/flotilla-sh/flotilla/internal/label"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	// Scope names Flotilla's instrumentation.
	Scope = "github.com/flotilla-sh/flotilla"
	// Header is the key of a trace context in HTTP and in gRPC's metadata.
	Header = "traceparent"
)

// Parent returns the W3C trace context of ctx, to be sent or stored, or "".
func Parent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Header]
}

// Adopt returns a context that goes on with what Parent returned, elsewhere or
// earlier. An empty or malformed parent changes nothing.
func Adopt(ctx context.Context, parent string) context.Context {
	if parent == "" {
		return ctx
	}
	return context.WithValue(propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{Header: parent}), adoptedKey{}, true)
}

type adoptedKey struct{}

// Asked is Parent, but "" for a trace that this process began unasked.
func Asked(ctx context.Context) string {
	if ctx.Value(adoptedKey{}) == nil {
		return ""
	}
	return Parent(ctx)
}

// Timer is told how long each phase took.
type Timer func(phase string, took time.Duration)

type timerKey struct{}

// WithTimer returns a context whose phases are told to timer.
func WithTimer(ctx context.Context, timer Timer) context.Context {
	return context.WithValue(ctx, timerKey{}, timer)
}

// Phase begins a part of the work, and returns the function that ends it. The
// name is a metric's label, so it must be a constant.
func Phase(ctx context.Context, name string, attributes ...attribute.KeyValue) (context.Context, func(error)) {
	began := time.Now()
	ctx, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(Scope).Start(ctx, name, trace.WithAttributes(attributes...))
	return ctx, func(err error) {
		End(span, err)
		if timer, ok := ctx.Value(timerKey{}).(Timer); ok {
			timer(name, time.Since(began))
		}
	}
}

// End ends a span. Of an error it keeps only the reason, as a message can quote
// a chart's values.
func End(span trace.Span, err error) {
	if err != nil && span.IsRecording() {
		reason := label.Of(problem.ReasonOf(err))
		span.SetAttributes(attribute.String("error.type", reason))
		span.SetStatus(codes.Error, reason)
	}
	span.End()
}

// Release returns the attributes that name a release.
func Release(ref *flotillav1.ReleaseRef) trace.SpanStartOption {
	return trace.WithAttributes(
		attribute.String("flotilla.cluster", ref.GetCluster()),
		attribute.String("k8s.namespace.name", ref.GetNamespace()),
		attribute.String("flotilla.release", ref.GetName()),
	)
}

// Operation returns the attribute that names an operation.
func Operation(id string) trace.SpanStartOption {
	return trace.WithAttributes(attribute.String("flotilla.operation", id))
}
