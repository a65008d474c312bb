package command

import (
	"os"
	"sync"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/metadata"

	"github.com/flotilla-sh/flotilla/internal/tracing"
	"github.com/flotilla-sh/flotilla/internal/tracing/otlp"
)

// startTrace puts the command under a span, if --trace is set, whose context
// goes with every call to the server. It sets endTrace.
func (a *app) startTrace(cmd *cobra.Command) error {
	if !a.trace.Enabled {
		return nil
	}
	// Spans are sent in the background, and must not write over the progress.
	var mu sync.Mutex
	var unsent error
	tracer, err := otlp.Start(cmd.Context(), "flotilla", a.trace, func(err error) {
		mu.Lock()
		defer mu.Unlock()
		unsent = err
	})
	if err != nil {
		return err
	}
	// By this variable a pipeline makes the command a part of its own trace.
	ctx, span := tracer.Start(tracing.Adopt(cmd.Context(), os.Getenv("TRACEPARENT")), cmd.CommandPath())
	if span.SpanContext().IsValid() {
		ctx = metadata.AppendToOutgoingContext(ctx, tracing.Header, tracing.Parent(ctx))
		a.tell("Trace ID: %s", span.SpanContext().TraceID())
	}
	cmd.SetContext(ctx)
	a.endTrace = func(err error) {
		tracing.End(span, err)
		tracer.Close()
		mu.Lock()
		defer mu.Unlock()
		if unsent != nil {
			a.warn("this command's span was not sent: " + unsent.Error() + "; check --trace-endpoint")
		}
	}
	return nil
}
