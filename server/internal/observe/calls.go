package observe

import (
	"context"
	"strings"

	middleware "github.com/grpc-ecosystem/go-grpc-middleware/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/flotilla-sh/flotilla/internal/tracing"
)

// userAPI begins the names of the methods that users call.
const userAPI = "/flotilla.v1."

// Unary gives a user's call a span, in its caller's trace. It is to run after the
// guard, so that a stranger can't fill the collector.
func (o *Observer) Unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	ctx, end := o.call(ctx, info.FullMethod)
	response, err := handler(ctx, request)
	end(err)
	return response, err
}

// Stream is Unary for streams.
func (o *Observer) Stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx, end := o.call(stream.Context(), info.FullMethod)
	err := handler(service, &middleware.WrappedServerStream{ServerStream: stream, WrappedContext: ctx})
	end(err)
	return err
}

func (o *Observer) call(ctx context.Context, method string) (context.Context, func(error)) {
	if o == nil || !strings.HasPrefix(method, userAPI) {
		return ctx, func(error) {}
	}
	if parents := metadata.ValueFromIncomingContext(ctx, tracing.Header); len(parents) == 1 {
		ctx = tracing.Adopt(ctx, parents[0])
	}
	ctx, span := o.kit.Tracer.Start(ctx, method[1:], trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attribute.String("rpc.system", "grpc")))
	return tracing.WithTimer(ctx, o.time), func(err error) { tracing.End(span, err) }
}
