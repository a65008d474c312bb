// Package execute carries out the steps of a command.
//
// An attempt claims the fence, checks, runs the steps, journals how they ended,
// writes Helm's record and journals the result. Every step can be run again, so
// a later attempt starts from the first; only hooks need the journal to tell
// them what has been done.
package execute

import (
	"context"
	"errors"
	"sync"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/internal/tracing"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/scope"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Executor makes attempts at commands in one cluster.
type Executor struct {
	Kube        *kube.Client
	Journals    journal.Store
	Scope       *scope.Scope
	Log         hclog.Logger
	Concurrency int

	// interrupted has, for each release whose last attempt here had no result, the
	// journal as that left it. Should the Secret be deleted, this is all that
	// tells which hooks have run and that objects were written.
	interrupted sync.Map
	// likenesses has the last likeness of each CRD, by its name.
	likenesses sync.Map
}

// Run makes one attempt at a command.
func (x *Executor) Run(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return x.attempt(ctx, cmd, events, false)
}

// Remove is Run for an uninstall.
func (x *Executor) Remove(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return x.attempt(ctx, cmd, events, true)
}

func (x *Executor) attempt(ctx context.Context, cmd *modulev1.Command, events module.Events, uninstall bool) (*modulev1.Result, error) {
	release := types.NamespacedName{Namespace: cmd.GetRelease().GetNamespace(), Name: cmd.GetRelease().GetName()}
	last, _ := x.interrupted.Load(release)
	remembered, _ := last.(*modulev1.Journal)
	claim, err := x.Journals.Claim(ctx, cmd, remembered)
	if errors.Is(err, journal.ErrRefused) {
		return &modulev1.Result{Problem: problem.ToProto(err), Inventory: cmd.GetInventory()}, nil
	}
	if err != nil {
		return nil, err
	}
	x.interrupted.Delete(release)
	found := claim.Journal()
	if stored := found.GetResult(); stored != nil {
		return stored, nil
	}

	r := x.newRun(cmd, claim, found.GetProgress(), events)
	result, err := r.conclude(ctx)
	if err == nil {
		revision := found.GetRevision()
		if uninstall && result.GetProblem() == nil {
			revision = 0
		} else if cmd.GetRevision() != nil {
			revision = cmd.GetRevision().GetNumber()
		}
		err = claim.Finish(ctx, result, revision)
	}
	if err != nil {
		x.interrupted.Store(release, claim.Journal())
		if err := errors.Join(claim.Close(ctx), r.withdrawRecord(ctx)); err != nil {
			x.Log.Warn("can't tell whether a stopped command disturbed newer work", "operation", cmd.GetOperationId(), "command", cmd.GetId(), "error", err)
		}
		return nil, err
	}
	return result, nil
}

// conclude brings the command to its result, or says why it could not.
func (r *run) conclude(ctx context.Context) (*modulev1.Result, error) {
	result := proto.CloneOf(r.progress.GetOutcome())
	if result == nil {
		failure := r.work(ctx)
		if err := r.interruption(ctx, failure); err != nil {
			return nil, err
		}
		result = r.result(failure)
		if r.cmd.GetHelm() == nil || !result.GetWrote() {
			return result, nil
		}
		// This also checks the fence, before a write that is made on no version.
		if err := r.claim.Settle(ctx, result); err != nil {
			return nil, err
		}
	}

	outcome := records.Outcome{Failure: problem.FromProto(result.GetProblem()), Wrote: result.GetWrote(), HookRuns: result.GetHookRuns()}
	var committed records.Committed
	err := r.safely(func() (err error) {
		if r.recording = !result.GetOvertaken(); r.recording {
			ctx, end := tracing.Phase(ctx, "record")
			committed, err = records.Store{Kube: r.Kube, Claim: r.claim}.Commit(ctx, r.cmd, outcome)
			end(err)
		}
		return err
	})
	if err := r.interruption(ctx, err); err != nil {
		return nil, err
	}
	result.HelmRecordUid, result.HelmRecordsRemoved = committed.UID, committed.AllRemoved
	result.Overtaken = result.GetOvertaken() || errors.Is(err, records.ErrOvertaken)
	result.Problem = problem.ToProto(parallel.Join(outcome.Failure, err))
	for _, warning := range committed.Warnings {
		r.report.warn("%s", warning)
		result.Warnings = append(result.Warnings, warning)
	}
	return result, nil
}

// withdrawRecord is for an attempt that has no result. A record is no part of the
// inventory, so no sync would remove one that was created too late.
func (r *run) withdrawRecord(ctx context.Context) error {
	if !r.recording {
		return nil
	}
	return records.Store{Kube: r.Kube, Claim: r.claim}.Withdraw(ctx, r.cmd)
}

// interruption returns the error to end the attempt with, if what it came to
// can't be taken for the command's outcome.
func (r *run) interruption(ctx context.Context, failure error) error {
	switch {
	case r.claim != nil && r.claim.Lost() != nil:
		return r.claim.Lost()
	case parallel.Interrupted(failure):
		return failure
	case failure != nil && ctx.Err() != nil:
		return problem.New(problem.Unavailable, "the command was interrupted: %w", ctx.Err())
	default:
		return nil
	}
}

// safely turns a panic into the command's failure, and logs where it happened.
func (r *run) safely(work func() error) error {
	err := parallel.Safely(work)
	if p, ok := errors.AsType[*parallel.Panic](err); ok {
		r.Log.Error("a command panicked", "operation", r.cmd.GetOperationId(), "command", r.cmd.GetId(), "error", p, "stack", string(p.Stack))
	}
	return err
}
