package rollout

import (
	"cmp"
	"context"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/tracing"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Approve lets the wave that waits for approval begin. If wave is not empty, it must be that one.
func (s *Service) Approve(ctx context.Context, actor, id, wave string) (*flotillav1.Rollout, error) {
	return s.control(ctx, actor, "approved", id, func(b *board) error { return b.approve(actor, wave) })
}

// Pause begins nothing more.
func (s *Service) Pause(ctx context.Context, actor, id string) (*flotillav1.Rollout, error) {
	return s.control(ctx, actor, "paused", id, (*board).pause)
}

// Resume goes on after a pause, a halt or failures.
func (s *Service) Resume(ctx context.Context, actor string, req *flotillav1.ResumeRolloutRequest) (*flotillav1.Rollout, error) {
	return s.control(ctx, actor, "resumed", req.GetId(), func(b *board) error { return b.resume(req.GetRetryFailed(), req.GetSkipFailed()) })
}

// Undo stops a rollout for good, and takes back what it did.
func (s *Service) Undo(ctx context.Context, commission *storev1.Commission, id string) (*flotillav1.Rollout, error) {
	return s.control(ctx, commission.GetUser(), "is being undone", id, func(b *board) error {
		b.undo(commission.GetUser())
		b.record.UndoCommission = commission
		return nil
	})
}

func (s *Service) control(ctx context.Context, actor, done, id string, change func(*board) error) (*flotillav1.Rollout, error) {
	script, err := s.scriptOf(ctx, id)
	if err != nil {
		return nil, err
	}
	b, err := s.update(ctx, id, script, func(b *board) error {
		err := change(b)
		b.record.Epoch = s.parts.Store.Epoch()
		b.record.Traceparent = cmp.Or(tracing.Asked(ctx), b.record.GetTraceparent())
		b.schedule(nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.parts.Log.Info("rollout "+done, "rollout", id, "actor", actor)
	s.summon(id)
	return b.Rollout, nil
}

func (b *board) refuse(action string) error {
	state := strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(b.GetState().String(), "ROLLOUT_STATE_"), "_", " "))
	return problem.New(problem.Conflict, "rollout %s can't be %s: its state is %s", b.GetId(), action, state)
}

func (b *board) approve(actor, name string) error {
	if b.GetState() != awaitingApproval {
		return b.refuse("approved")
	}
	for _, wave := range b.GetWaves() {
		if wave.State != wavePending {
			continue
		}
		if name != "" && name != wave.GetName() {
			return problem.New(problem.Conflict, "rollout %s waits for the approval of wave %s, not of %.80q", b.GetId(), wave.GetName(), name)
		}
		wave.ApprovedBy = actor
		break
	}
	return nil
}

func (b *board) pause() error {
	if state := b.GetState(); state != running && state != awaitingApproval && state != paused {
		return b.refuse("paused")
	}
	b.State = paused
	return nil
}

func (b *board) resume(retry, skip bool) error {
	switch state := b.GetState(); {
	case retry && skip:
		return problem.New(problem.Invalid, "failed releases can be retried or skipped, not both")
	case state == succeeded || state >= undoing:
		return b.refuse("resumed")
	case (state == halted || state == ended) && !retry && !skip:
		return problem.New(problem.Conflict, "rollout %s has failed releases: resume it with --retry-failed or --skip-failed, or undo it", b.GetId())
	case retry && site(b.targets).has(in(reverting)):
		return problem.New(problem.Conflict, "rollout %s is still taking a failed release back: resume it once that is done", b.GetId())
	}
	b.State = running
	for _, t := range b.targets {
		if !t.faulty() {
			continue
		}
		if t.progress.Excused = skip || t.progress.GetExcused() && !retry; retry {
			t.rest(pending)
			t.Problem, t.progress.RetriesUsed, t.progress.DeferredUntil = nil, 0, nil
			wave := b.GetWaves()[t.GetWave()]
			wave.State, wave.SoakEnds = waveRunning, nil
		}
	}
	return nil
}

func (b *board) undo(actor string) {
	if b.GetState() == allUndone {
		return
	}
	b.State, b.record.Undoer = undoing, actor
	for _, t := range b.targets {
		if t.State == notUndone {
			t.rest(pending)
		}
	}
}
