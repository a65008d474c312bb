package instrument

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/feature"
	"github.com/flotilla-sh/flotilla/internal/kubeevent"
	"github.com/flotilla-sh/flotilla/internal/label"
	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// executor is a module.Cluster that watches another.
type executor struct {
	module.Cluster
	kit      *Kit
	commands *prometheus.CounterVec
	steps    *prometheus.HistogramVec
}

// Executor returns target with its calls traced, counted and logged, its commands
// adjusted to the gates, and Events written to config's cluster. A kit has one.
func (k *Kit) Executor(target module.Cluster, config *rest.Config) (_ module.Cluster, err error) {
	if k.Gates.Enabled(feature.KubernetesEvents) {
		if k.events, err = kubeevent.Start(config, k.Metrics, k.log.Named("events")); err != nil {
			return nil, err
		}
	}
	with := promauto.With(k.Metrics)
	return &executor{
		Cluster: target, kit: k,
		commands: with.NewCounterVec(prometheus.CounterOpts{
			Name: "flotilla_commands_total", Help: "Attempts at commands in this process's cluster.",
		}, []string{"verb", "outcome"}),
		steps: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "flotilla_step_duration_seconds", Help: "Time that the steps of commands took.", Buckets: WorkBuckets(),
		}, []string{"step"}),
	}, nil
}

func (x *executor) Create(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return x.carryOut(ctx, cmd, events, flotillav1.Verb_VERB_INSTALL, x.Cluster.Create)
}

func (x *executor) Update(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return x.carryOut(ctx, cmd, events, cmp.Or(cmd.GetVerb(), flotillav1.Verb_VERB_UPGRADE), x.Cluster.Update)
}

func (x *executor) Rollback(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return x.carryOut(ctx, cmd, events, flotillav1.Verb_VERB_ROLLBACK, x.Cluster.Rollback)
}

func (x *executor) Delete(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return x.carryOut(ctx, cmd, events, flotillav1.Verb_VERB_UNINSTALL, x.Cluster.Delete)
}

func (x *executor) Test(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return x.carryOut(ctx, cmd, events, flotillav1.Verb_VERB_TEST, x.Cluster.Test)
}

func (x *executor) carryOut(ctx context.Context, cmd *modulev1.Command, events module.Events, verb flotillav1.Verb, run link.Verb) (*modulev1.Result, error) {
	x.kit.Gates.Adjust(cmd)
	ctx, span := x.kit.Tracer.Start(logging.WithOperation(ctx, cmd.GetOperationId()), "command "+label.Of(verb),
		trace.WithSpanKind(trace.SpanKindServer), tracing.Release(cmd.GetRelease()), tracing.Operation(cmd.GetOperationId()))
	ctx = tracing.WithTimer(ctx, func(step string, took time.Duration) { x.steps.WithLabelValues(step).Observe(took.Seconds()) })
	log := logging.For(ctx, x.kit.log).With("verb", label.Of(verb), "namespace", cmd.GetRelease().GetNamespace(), "release", cmd.GetRelease().GetName())
	log.Info("command started")

	var story *kubeevent.Story
	if x.kit.events != nil {
		story = x.kit.events.Story(cmd, verb)
	}
	began := time.Now()
	result, err := run(ctx, cmd, func(event *flotillav1.Event) {
		if step := event.GetStep(); step != nil {
			log.Debug("step started", "step", step.GetName())
			if story != nil {
				story.Begin(ctx)
			}
		}
		if events != nil {
			events(event)
		}
	})
	if story != nil && err == nil {
		story.End(ctx, result)
	}

	failure := cmp.Or(err, problem.FromProto(result.GetProblem()))
	tracing.End(span, failure)
	x.commands.WithLabelValues(label.Of(verb), outcomeOf(result, err)).Inc()
	if failure != nil {
		log = log.With("reason", label.Of(problem.ReasonOf(failure)))
	}
	log.Info("command ended", "outcome", outcomeOf(result, err), "took", time.Since(began).String())
	return result, err
}

func outcomeOf(result *modulev1.Result, err error) string {
	switch {
	case err != nil:
		return "interrupted"
	case result.GetProblem() == nil:
		return "succeeded"
	case result.GetProblem().GetReason() == problem.Cancelled:
		return "cancelled"
	default:
		return "failed"
	}
}
