package execute

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/hooks"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// run is the state of one attempt, or of a dry run.
type run struct {
	*Executor
	cmd   *modulev1.Command
	steps []*modulev1.Step
	// claim is nil in a dry run.
	claim    *journal.Claim
	progress *modulev1.Progress
	// resumed is set if an earlier attempt may have written.
	resumed bool
	// recording is set once the attempt may have written Helm's record.
	recording bool

	report *report
	waiter ready.Waiter
	writer *apply.Writer
	hooks  *hooks.Runner

	// entries are the objects of all Apply steps, and tiers those of each.
	entries []*entry
	tiers   map[*modulev1.Apply][]*entry
	// stale is set if hooks have run since the entries were read.
	stale bool
	// folder is the chart's crds/.
	folder []*definition
	// redefined names the CRDs that the command changes.
	redefined map[string]bool
	// missing names the namespaces that the command is to create.
	missing     map[string]bool
	autoscalers autoscalers

	// diffs and basis are found by a dry run that compares.
	diffs []*flotillav1.ObjectDiff
	basis *modulev1.Basis
}

func (x *Executor) newRun(cmd *modulev1.Command, claim *journal.Claim, progress *modulev1.Progress, events module.Events) *run {
	r := &run{
		Executor: x, cmd: cmd, steps: cmd.GetPlan().GetSteps(), claim: claim,
		progress: &modulev1.Progress{}, resumed: progress.GetWriting(), report: newReport(cmd.GetInventory(), events),
	}
	r.autoscalers.read = map[string]map[string]autoscaler{}
	proto.Merge(r.progress, progress)
	r.waiter = ready.Waiter{Kube: x.Kube, Timeout: cmd.GetTimeout().AsDuration(), Events: r.report.send}
	r.writer = &apply.Writer{Kube: x.Kube, Claim: claim, Waiter: r.waiter, Warn: r.report.warn}
	r.hooks = &hooks.Runner{Writer: r.writer, Scope: x.Scope, Command: cmd, Progress: r.progress}
	r.enter()
	return r
}

// work runs the steps, and then whatever their failure calls for.
func (r *run) work(ctx context.Context) error {
	if r.cmd.GetCancel() {
		return r.safely(func() error { return r.cancel(ctx) })
	}
	failure := r.safely(func() error { return r.runSteps(ctx) })
	if failure == nil || r.interruption(ctx, failure) != nil || !r.progress.GetWriting() {
		return failure
	}
	return parallel.Join(failure, r.safely(func() error {
		if err := r.account(ctx); err != nil || !r.cmd.GetOptions().GetCleanupOnFail() {
			return err
		}
		return r.cleanUp(ctx)
	}))
}

func (r *run) runSteps(ctx context.Context) error {
	if err := r.timeCheck(ctx); err != nil {
		return err
	}
	if err := r.begin(ctx); err != nil {
		return err
	}
	for _, step := range r.steps {
		if err := r.timeStep(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// begin journals what only the first attempt can see. That it can shows that
// the checks read the objects under the fence.
func (r *run) begin(ctx context.Context) (err error) {
	if r.resumed {
		return r.claim.Verify(ctx)
	}
	for i, e := range r.entries {
		if e.new {
			r.progress.Absent = append(r.progress.Absent, uint32(i))
		}
	}
	if r.progress.Templates, err = r.templates(ctx); err != nil {
		return err
	}
	r.progress.Writing = true
	return r.claim.Save(ctx, r.progress)
}

func (r *run) runStep(ctx context.Context, step *modulev1.Step) error {
	switch work := step.GetWork().(type) {
	case *modulev1.Step_CreateNamespace:
		r.report.step(step.GetName(), 0)
		return r.createNamespace(ctx)
	case *modulev1.Step_Crds:
		return r.installCRDs(ctx, step.GetName())
	case *modulev1.Step_Hooks:
		r.report.step(step.GetName(), len(work.Hooks.GetHooks()))
		r.stale = true
		return r.hooks.Run(ctx, work.Hooks)
	case *modulev1.Step_Apply:
		return r.applyTier(ctx, step.GetName(), r.tiers[work.Apply])
	case *modulev1.Step_Restart:
		return r.restart(ctx, step.GetName(), work.Restart)
	case *modulev1.Step_Prune:
		return r.prune(ctx, step.GetName(), work.Prune)
	case *modulev1.Step_Wait:
		r.report.step(step.GetName(), 0)
		var targets []ready.Target
		for _, e := range r.entries {
			if !work.Wait.GetSkipCustomResources() || !e.custom() {
				targets = append(targets, e.at.Target(""))
			}
		}
		return r.wait(ctx, "ready", func(w ready.Waiter) error { return w.Ready(ctx, targets, work.Wait.GetJobs()) })
	default:
		return nil
	}
}

// wait runs a wait whose timeout counts from the first attempt at it. Otherwise a
// link that breaks more often than that would keep it from ever running out.
func (r *run) wait(ctx context.Context, goal string, await func(ready.Waiter) error) error {
	waiter := r.waiter
	if began, ok := r.progress.GetWaits()[goal]; ok {
		waiter.Began = began.AsTime()
	} else {
		if r.progress.Waits == nil {
			r.progress.Waits = map[string]*timestamppb.Timestamp{}
		}
		r.progress.Waits[goal] = timestamppb.Now()
		if err := r.claim.Save(ctx, r.progress); err != nil {
			return err
		}
	}
	// The hooks after a wait don't use up its time.
	defer delete(r.progress.Waits, goal)
	return await(waiter)
}

const cancelPatience = 3 * time.Second

func (r *run) cancel(ctx context.Context) error {
	errs := []error{problem.New(problem.Cancelled, "the operation was cancelled")}
	if !r.resumed {
		return errs[0]
	}
	for _, step := range r.steps {
		if step.GetHooks() != nil {
			errs = append(errs, r.hooks.Stop(ctx, step.GetHooks()))
		}
	}
	// Cancelling is the way out of a command that one kind's API holds up, so it
	// must end even so. The inventory is safe without the look.
	err := r.account(kube.WithPatience(ctx, cancelPatience))
	if problem.Is(err, problem.Unavailable) && ctx.Err() == nil {
		r.report.warn("what the operation had done is not fully known: %v", err)
		err = nil
	}
	return parallel.Join(append(errs, err)...)
}

func (r *run) result(failure error) *modulev1.Result {
	result := r.report.result()
	result.Problem = problem.ToProto(failure)
	result.Wrote = r.progress.GetWriting()
	result.HookRuns = hooks.Runs(r.progress)
	result.Overtaken = errors.Is(failure, records.ErrOvertaken)
	return result
}
