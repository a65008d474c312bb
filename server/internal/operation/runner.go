package operation

import (
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/webhook"
)

const (
	// offlinePause is long, as a cluster that connects wakes its runners.
	offlinePause = 15 * time.Second
	// lastWrite bounds what a runner stores after it has been told to stop.
	lastWrite = 2 * time.Second
)

// runner works through one release's queue.
type runner struct {
	*Engine
	ref  *flotillav1.ReleaseRef
	log  hclog.Logger
	poke chan struct{}
	// holder is the runner's name in the lease.
	holder string
	// ousted is a holder whose lease is void, as its replica has lost the session.
	ousted string

	// troubled is since when every try has been interrupted, and delay the last pause.
	troubled time.Time
	delay    time.Duration
}

func newRunner(e *Engine, ref *flotillav1.ReleaseRef) *runner {
	return &runner{Engine: e, ref: ref, log: e.parts.Log.With("release", release.Key(ref)), poke: make(chan struct{}, 1), holder: rand.Text()}
}

// errIdle says that a release has no work for this replica.
var errIdle = errors.New("nothing to do")

func (r *runner) run() {
	for r.open.Err() == nil {
		pause, err := r.turn(r.alive)
		switch {
		case errors.Is(err, errIdle):
			if r.retire(r) {
				return
			}
		case err != nil:
			pause = r.interrupted(err)
		default:
			r.troubled, r.delay = time.Time{}, 0
		}
		select {
		case <-time.After(pause):
		case <-r.poke:
		case <-r.open.Done():
		}
	}
}

// turn moves the queue on by one operation, or says how long to wait for its lease.
func (r *runner) turn(ctx context.Context) (time.Duration, error) {
	if r.parts.Placement.Elsewhere(ctx, r.ref.GetCluster()) {
		return 0, errIdle
	}
	record, err := r.update(ctx, r.ref, func(record *storev1.Release) error {
		if len(record.GetQueue()) == 0 && len(record.GetFinished()) == 0 {
			return errIdle
		}
		r.dropStale(record)
		return nil
	})
	switch {
	case err != nil:
		return 0, err
	case len(record.GetFinished()) > 0:
		return 0, r.settle(ctx, record.GetFinished())
	case leased(record, r.holder) > 0 && r.parts.Placement.Confirm(ctx, r.ref.GetCluster()):
		r.ousted = record.GetLease().GetHolder()
	case leased(record, r.holder) > 0:
		return min(leased(record, r.holder), r.settings.Lease), nil
	}
	if _, err := r.parts.Clusters.Connect(r.open, r.ref.GetCluster()); err != nil {
		return 0, err
	}
	giveBack, err := r.slots.take(r.open, r.ref.GetCluster())
	if err != nil {
		return 0, err
	}
	defer giveBack()
	return 0, r.attempt(ctx)
}

// dropStale ends the work that must not run any more.
func (r *runner) dropStale(record *storev1.Release) {
	for _, work := range record.GetQueue() {
		operation := work.GetOperation()
		switch {
		// Work of a higher epoch is from a replica that learnt of it sooner.
		case work.GetEpoch() < r.parts.Store.Epoch():
			abandon(record, work, problem.New(problem.Conflict,
				"the server was restored from a backup made while this operation was unfinished, so its outcome is not known and it was not run again: look at the release's history"))
		case operation.GetState() == deferred && time.Now().After(operation.GetExpires().AsTime()):
			finish(record, work, problem.New(problem.Expired, "cluster %s was still offline when the request expired, at %s; nothing was changed",
				r.ref.GetCluster(), operation.GetExpires().AsTime().Format(time.RFC3339)))
		}
	}
}

// settle moves finished operations from the release's record to their own.
func (r *runner) settle(ctx context.Context, operations []*flotillav1.Operation) error {
	settled := map[string]bool{}
	for _, operation := range operations {
		if err := r.parts.Audit.Operation(ctx, operation); err != nil {
			return err
		}
		if err := r.archive.close(ctx, operation); err != nil {
			return err
		}
		if err := r.parts.Observer.Notify(ctx, webhook.OfOperation(operation)); err != nil {
			return err
		}
		settled[operation.GetId()] = true
		r.log.Info("operation finished", "operation", operation.GetId(), "verb", operation.GetVerb().String(), "state", operation.GetState().String(),
			"revision", operation.GetRevision().GetNumber(), "reason", operation.GetProblem().GetReason().String())
	}
	// Of several servers, the one that removes an operation counts it.
	var removed []*flotillav1.Operation
	_, err := r.update(ctx, r.ref, func(record *storev1.Release) error {
		removed = slices.DeleteFunc(slices.Clone(record.GetFinished()), func(o *flotillav1.Operation) bool { return !settled[o.GetId()] })
		record.Finished = slices.DeleteFunc(record.GetFinished(), func(o *flotillav1.Operation) bool { return settled[o.GetId()] })
		return nil
	})
	if err == nil {
		r.parts.Observer.Finished(removed)
	}
	return err
}

// interrupted records why the queue can't move, and returns how long to pause.
func (r *runner) interrupted(cause error) time.Duration {
	if r.open.Err() != nil {
		cause = errShuttingDown
	}
	first := r.troubled.IsZero()
	if first {
		r.troubled = time.Now()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.alive), lastWrite)
	defer cancel()
	record, err := r.update(ctx, r.ref, func(record *storev1.Release) error {
		r.park(record, cause)
		return nil
	})
	if err != nil {
		r.log.Warn("could not record that operations are held up", "reason", cause, "error", err)
	}
	r.delay = min(max(2*r.delay, r.settings.MinRetryDelay), r.settings.MaxRetryDelay)
	pause := r.delay/2 + mathrand.N(r.delay/2+1)
	if err == nil && len(record.GetFinished()) == 0 && problem.Is(cause, problem.ClusterOffline) {
		pause = min(offlinePause, r.settings.StartPatience)
	}
	for _, work := range record.GetQueue() {
		if first {
			r.log.Info("operation is held up", "operation", work.GetOperation().GetId(), "reason", cause)
		}
		if operation := work.GetOperation(); operation.GetState() == deferred {
			pause = min(pause, max(time.Until(operation.GetExpires().AsTime()), r.settings.MinRetryDelay))
		}
	}
	return pause
}
