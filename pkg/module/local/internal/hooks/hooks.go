// Package hooks runs a command's hooks: one at a time, and each once, however
// often the command is attempted.
package hooks

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/scope"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Helm's names for delete and log policies.
const (
	beforeCreation = "before-hook-creation"
	onSuccess      = "hook-succeeded"
	onFailure      = "hook-failed"
)

const (
	running   = flotillav1.HookPhase_HOOK_PHASE_RUNNING
	succeeded = flotillav1.HookPhase_HOOK_PHASE_SUCCEEDED
	failed    = flotillav1.HookPhase_HOOK_PHASE_FAILED
	unknown   = flotillav1.HookPhase_HOOK_PHASE_UNKNOWN
)

// Runner runs hooks for one attempt at a command.
type Runner struct {
	*apply.Writer
	Scope   *scope.Scope
	Command *modulev1.Command
	// Progress is the journal's, which the Runner changes and saves.
	Progress *modulev1.Progress
}

// hook is a hook at one event.
type hook struct {
	*Runner
	*modulev1.Hook
	step *modulev1.RunHooks
	// progress is nil until the hook has begun.
	progress *modulev1.HookProgress
}

func (r *Runner) hooksOf(step *modulev1.RunHooks) []*hook {
	hooks := make([]*hook, len(step.GetHooks()))
	for i, planned := range step.GetHooks() {
		hooks[i] = &hook{Runner: r, Hook: planned, step: step}
		for _, progress := range r.Progress.GetHooks() {
			if progress.GetRun().GetEvent() == step.GetEvent() && progress.GetRun().GetIndex() == planned.GetIndex() {
				hooks[i].progress = progress
			}
		}
	}
	return hooks
}

// Run runs the hooks of an event until one fails. Those that succeeded are
// deleted only at the end, as a later one may use an earlier one's objects.
func (r *Runner) Run(ctx context.Context, step *modulev1.RunHooks) error {
	hooks := r.hooksOf(step)
	var failure error
	for i, h := range hooks {
		if failure = h.run(ctx); failure != nil {
			hooks = hooks[:i+1]
			break
		}
	}
	if parallel.Interrupted(failure) {
		return failure
	}
	// A hook whose objects are gone must be known to have ended.
	if err := r.save(ctx); err != nil {
		return err
	}
	// Helm's order: backwards, or else the hook that failed and then forwards.
	if slices.Reverse(hooks); failure != nil {
		slices.Reverse(hooks[1:])
	}
	return parallel.Join(failure, cleanUp(ctx, hooks))
}

func cleanUp(ctx context.Context, hooks []*hook) error {
	var errs []error
	for _, h := range hooks {
		phase := h.progress.GetRun().GetPhase()
		if h.progress == nil || !slices.Contains(h.GetDeletePolicies(), policyFor(phase)) {
			continue
		}
		err := h.remove(ctx)
		if parallel.Interrupted(err) {
			return err
		}
		errs = append(errs, h.describe(err))
	}
	return parallel.Join(errs...)
}

func policyFor(phase flotillav1.HookPhase) string {
	if phase == succeeded {
		return onSuccess
	}
	return onFailure
}

func (r *Runner) save(ctx context.Context) error { return r.Claim.Save(ctx, r.Progress) }

func (h *hook) run(ctx context.Context) error {
	if h.progress == nil {
		h.progress = &modulev1.HookProgress{Run: &flotillav1.HookRun{
			Index: h.GetIndex(), Name: h.GetName(), Kind: h.GetKind(), Event: h.step.GetEvent(), Phase: running, Started: timestamppb.Now(),
		}}
		h.Progress.Hooks = append(h.Progress.Hooks, h.progress)
	}
	if h.progress.GetRun().GetPhase() == running {
		h.announce()
		phase, err := h.carryOut(ctx)
		if parallel.Interrupted(err) {
			return err
		}
		h.end(phase, err)
		// A Job may delete itself when it has finished. The end of any other hook
		// can be seen again, and is saved with the next one's start.
		if len(h.progress.GetUids()) > 0 {
			if err := h.save(ctx); err != nil {
				return err
			}
		}
	}
	h.announce()
	return problem.FromProto(h.progress.GetProblem())
}

func (h *hook) end(phase flotillav1.HookPhase, err error) {
	h.progress.Run.Phase, h.progress.Run.Completed = phase, timestamppb.Now()
	h.progress.Problem = problem.ToProto(h.describe(err))
}

func (h *hook) describe(err error) error {
	if err == nil {
		return nil
	}
	what := h.step.GetEvent() + " hook"
	if h.step.GetEvent() == "test" {
		what = "test"
	}
	return problem.New(problem.HookFailed, "%s %s: %w", what, h.progress.GetRun().GetName(), err)
}

func (h *hook) announce() {
	h.Waiter.Events(&flotillav1.Event{Detail: &flotillav1.Event_Hook{Hook: proto.CloneOf(h.progress.GetRun())}})
}

// Runs returns the runs in a command's progress.
func Runs(progress *modulev1.Progress) []*flotillav1.HookRun {
	var runs []*flotillav1.HookRun
	for _, h := range progress.GetHooks() {
		runs = append(runs, proto.CloneOf(h.GetRun()))
	}
	return runs
}
