package logging

import (
	"context"

	"github.com/hashicorp/go-hclog"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/klog/v2"
)

type operationKey struct{}

// WithOperation returns a context whose work is for an operation, unless the ID
// is empty. What client-go logs under it has the ID too.
func WithOperation(ctx context.Context, id string) context.Context {
	if id == "" || id == Operation(ctx) {
		return ctx
	}
	return klog.NewContext(context.WithValue(ctx, operationKey{}, id), klog.Background().WithValues("operation", id))
}

// Operation returns the ID that WithOperation was given, or "".
func Operation(ctx context.Context) string {
	id, _ := ctx.Value(operationKey{}).(string)
	return id
}

// For returns a logger whose lines name the operation and the trace of ctx.
func For(ctx context.Context, log hclog.Logger) hclog.Logger {
	if id := Operation(ctx); id != "" {
		log = log.With("operation", id)
	}
	if span := trace.SpanContextFromContext(ctx); span.IsSampled() {
		log = log.With("trace_id", span.TraceID().String())
	}
	return log
}
