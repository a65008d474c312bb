package instrument

import (
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/flotilla-sh/flotilla/internal/tracing"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
)

func (x *executor) Inspect(ctx context.Context, req *modulev1.InspectRequest) (*modulev1.Inspection, error) {
	return read(ctx, x.kit, "inspect", req, x.Cluster.Inspect)
}

func (x *executor) Lookup(ctx context.Context, req *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
	return read(ctx, x.kit, "lookup", req, x.Cluster.Lookup)
}

func (x *executor) ReadHelmRecord(ctx context.Context, req *modulev1.ReadHelmRecordRequest) (*modulev1.StoredHelmRecord, error) {
	return read(ctx, x.kit, "read Helm's record", req, x.Cluster.ReadHelmRecord)
}

func (x *executor) DryRun(ctx context.Context, cmd *modulev1.Command) (*modulev1.Result, error) {
	return read(ctx, x.kit, "dry run", cmd, x.Cluster.DryRun)
}

func (x *executor) Status(ctx context.Context, req *modulev1.StatusRequest, events module.Events) (*modulev1.StatusResult, error) {
	return read(ctx, x.kit, "status", req, func(ctx context.Context, req *modulev1.StatusRequest) (*modulev1.StatusResult, error) {
		return x.Cluster.Status(ctx, req, events)
	})
}

type aboutRelease interface{ GetRelease() *flotillav1.ReleaseRef }

// read gives a call a span only within a trace: the server also reads by the clock.
func read[Q aboutRelease, A any](ctx context.Context, k *Kit, name string, req Q, call func(context.Context, Q) (A, error)) (A, error) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return call(ctx, req)
	}
	ctx, span := k.Tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindServer), tracing.Release(req.GetRelease()))
	answer, err := call(ctx, req)
	tracing.End(span, err)
	return answer, err
}
