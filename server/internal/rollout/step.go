package rollout

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/flotilla-sh/flotilla/internal/link"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
)

const (
	// absence is how long a cluster may be out of reach, in mid-operation or
	// just after the server's start, before it is taken to be offline.
	absence = 45 * time.Second
	// retryDelay is the pause before a release's first retry. It grows with each.
	retryDelay = 2 * time.Second
)

// step carries out one step of a target: an operation, or the look after a soak.
type step struct {
	driver *driver
	index  int
	number int32
	state  flotillav1.TargetState

	operationID string
	mandate     *storev1.Mandate
	req         draft.Request
	delay       time.Duration
	// patientUntil gives agents time to come back, if the server has been restarted under the rollout.
	patientUntil time.Time

	// aborted ends, with the cause, when the step is to be given up.
	aborted context.Context
	end     context.CancelCauseFunc

	// told is what the record has, or will have, of the step's wait.
	mu   sync.Mutex
	told report
}

func (d *driver) newStep(b *board, t *target) *step {
	s := &step{driver: d, index: t.index, number: t.progress.GetStep(), state: t.State, mandate: b.mandate(t), operationID: t.GetOperationId(), req: b.request(t, t.State)}
	s.told = report{target: s.index, step: s.number, waitingFor: t.GetWaitingFor(), stalled: t.progress.GetStalled()}
	if t.State != reverting {
		s.delay = time.Duration(t.progress.GetRetriesUsed()) * retryDelay
	}
	if b.GetStarted().AsTime().Before(d.started) {
		s.patientUntil = d.started.Add(absence)
	}
	s.aborted, s.end = context.WithCancelCause(context.Background())
	return s
}

func (s *step) abort(by string) { s.end(aborter(by)) }

// aborter is who gave a step up.
type aborter string

func (a aborter) Error() string { return "cancelled by " + string(a) }

func (s *step) run(ctx context.Context) {
	defer s.end(nil)
	r := report{target: s.index, step: s.number, ended: true}
	func() {
		defer link.Contain(s.driver.parts.Log.With("rollout", s.driver.id), &r.err)
		if s.state == verifying {
			r.err = s.verify(ctx)
		} else if r.err = s.submit(ctx); r.err == nil {
			r.operation, r.err = s.follow(ctx)
		}
	}()
	if ctx.Err() == nil {
		s.driver.post(r)
	}
}

// waiting reports only news, as each report has the driver read the whole record.
func (s *step) waiting(cause string, stalled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cause != s.told.waitingFor || stalled != s.told.stalled {
		s.told.waitingFor, s.told.stalled = cause, stalled
		s.driver.post(s.told)
	}
}

// pause fails if the step is given up meanwhile.
func (s *step) pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-s.aborted.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	if cause := context.Cause(s.aborted); cause != nil {
		return problem.New(problem.Cancelled, "%w", cause)
	}
	return nil
}

// submit makes sure that the step's operation has been accepted. Only a change
// that has not begun gives up on an offline cluster.
func (s *step) submit(ctx context.Context) (err error) {
	engine := s.driver.parts.Engine
	for delay := s.delay; ; delay = pollInterval {
		s.persist(ctx, func() error {
			if _, err = engine.Get(ctx, s.operationID); problem.Is(err, problem.NotFound) {
				if err = s.pause(ctx, delay); err == nil {
					err = engine.Accept(ctx, s.mandate, s.req)
				}
			}
			return err
		})
		if !problem.Is(err, problem.ClusterOffline) {
			return err
		}
		away := time.Now().After(s.patientUntil)
		if away && s.state == applying {
			return err
		}
		s.waiting(operation.Comeback(s.req.Release), away)
	}
}

// follow returns the step's operation once it has finished, with its problem.
func (s *step) follow(ctx context.Context) (last *flotillav1.Operation, err error) {
	engine := s.driver.parts.Engine
	ctx, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stop()
	helpers.Go(func() {
		select {
		case <-s.aborted.Done():
		case <-ctx.Done():
			return
		}
		by, _ := errors.AsType[aborter](context.Cause(s.aborted))
		s.persist(ctx, func() error {
			_, err := engine.Cancel(ctx, string(by), s.operationID)
			return err
		})
	})

	stall := time.AfterFunc(absence, func() { s.waiting(operation.Comeback(s.req.Release), true) })
	stall.Stop()
	defer stall.Stop()
	s.persist(ctx, func() error {
		err = engine.Watch(ctx, s.operationID, func(update *flotillav1.OperationUpdate) error {
			if update.GetOperation() == nil {
				return nil
			}
			last = update.GetOperation()
			if stall.Stop(); last.GetState() == flotillav1.OperationState_OPERATION_STATE_UNKNOWN {
				stall.Reset(absence)
			}
			s.waiting(last.GetWaitingFor(), false)
			return nil
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return last, problem.FromProto(last.GetProblem())
}

// persist repeats a call for as long as it fails for want of the store.
func (s *step) persist(ctx context.Context, call func() error) {
	_ = wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		err := call()
		return !problem.Is(err, problem.Storage) && !problem.Is(err, problem.Unavailable), nil
	})
}
