package execute

import (
	"context"

	"go.opentelemetry.io/otel/attribute"

	"github.com/flotilla-sh/flotilla/internal/tracing"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
)

// timeCheck is check, as a phase.
func (r *run) timeCheck(ctx context.Context) error {
	ctx, end := tracing.Phase(ctx, "check")
	err := r.check(ctx)
	end(err)
	return err
}

// timeStep is runStep, as a phase that is named for the step's kind.
func (r *run) timeStep(ctx context.Context, step *modulev1.Step) error {
	if step.GetCheck() != nil {
		return nil
	}
	message := step.ProtoReflect()
	kind := message.WhichOneof(message.Descriptor().Oneofs().ByName("work")).Name()
	ctx, end := tracing.Phase(ctx, string(kind), attribute.String("flotilla.step", step.GetName()))
	err := r.runStep(ctx, step)
	end(err)
	return err
}
