package operation

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/link"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// errLost says that the work has ended, or that another runner has its lease.
var errLost = errors.New("the work is no longer this runner's")

// attempt is one try, under the lease, at the first work in a queue.
type attempt struct {
	*runner
	id      string
	cluster module.Cluster
	feed    *feed
	// cancelled is closed once the work has been asked to stop.
	cancelled chan struct{}
	// outcome is the problem that the work has ended with, for its span.
	outcome error
}

// attempt returns an error only if the work is to be tried again.
func (r *runner) attempt(ctx context.Context) error {
	cluster, err := r.parts.Clusters.Connect(r.open, r.ref.GetCluster())
	if err != nil || r.parts.Placement.Elsewhere(ctx, r.ref.GetCluster()) {
		return err
	}
	record, err := r.update(ctx, r.ref, r.acquire)
	r.ousted = ""
	if errors.Is(err, errLost) {
		return nil
	}
	if err != nil {
		return err
	}
	work := record.GetQueue()[0]
	a := &attempt{runner: r, id: work.GetOperation().GetId(), cluster: cluster, cancelled: make(chan struct{})}
	a.feed = r.feeds.join(a.id)
	defer r.feeds.leave(a.feed)

	ctx, end := r.parts.Observer.Attempt(ctx, work)
	defer func() { end(cmp.Or(err, a.outcome)) }()
	working, stop := context.WithCancelCause(ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() { stop(a.keepLease(working)) })
	err = a.carryOut(working, record)
	lost := errors.Is(err, errLost) || errors.Is(context.Cause(working), errLost)
	stop(nil)
	keeper.Wait()

	switch {
	case err == nil, lost:
		return nil
	// Cancelling is the way out for work whose stored command is damaged.
	case problem.Is(err, problem.Storage) && !work.GetCancel():
		a.publish(&flotillav1.Event{Detail: &flotillav1.Event_Warning{Warning: problem.ToProto(err).GetMessage() + "; the operation will be tried again"}})
		return err
	case problem.Is(err, problem.Unavailable):
		return err
	}
	if problem.Is(err, problem.Internal) {
		r.log.Error("operation failed", "operation", a.id, "error", err)
	}
	a.outcome = err
	_, err = a.change(ctx, func(record *storev1.Release, work *storev1.Work) { abandon(record, work, err) })
	if errors.Is(err, errLost) {
		return nil
	}
	return err
}

// acquire takes the lease. Resuming a command takes a higher fence too, which
// stops whatever is left of earlier attempts.
func (r *runner) acquire(record *storev1.Release) error {
	before := len(record.GetQueue())
	taken := leased(record, r.holder) > 0 && record.GetLease().GetHolder() != r.ousted
	if r.dropStale(record); before == 0 || len(record.GetQueue()) < before || taken {
		return errLost
	}
	r.extendLease(record)
	for _, work := range record.GetQueue() {
		work.Operation.State, work.Operation.WaitingFor = queued, ""
	}
	first := record.GetQueue()[0]
	first.Operation.State, first.Operation.Started = running, cmp.Or(first.GetOperation().GetStarted(), timestamppb.Now())
	if first.GetPrepared() != nil {
		r.raiseFence(record)
	}
	return nil
}

func (r *runner) extendLease(record *storev1.Release) {
	record.Lease = &storev1.Lease{Holder: r.holder, Expires: timestamppb.New(time.Now().Add(r.settings.Lease))}
}

// raiseFence keeps an epoch above the store's, which a seized release can have.
func (r *runner) raiseFence(record *storev1.Release) {
	fence := record.GetFence()
	record.Fence = &modulev1.Fence{Epoch: max(r.parts.Store.Epoch(), fence.GetEpoch()), Counter: fence.GetCounter() + 1}
}

// change updates the record if the attempt still has its work, and otherwise returns errLost.
func (a *attempt) change(ctx context.Context, change func(*storev1.Release, *storev1.Work)) (*storev1.Release, error) {
	return a.update(ctx, a.ref, func(record *storev1.Release) error {
		work := queuedWork(record, a.id)
		if work == nil || record.GetLease().GetHolder() != a.holder {
			return errLost
		}
		change(record, work)
		return nil
	})
}

// keepLease renews the lease and looks out for a cancellation, until ctx ends or
// the work is lost. A store that fails stops nothing: the fence guards the cluster.
func (a *attempt) keepLease(ctx context.Context) error {
	renewal := time.NewTicker(a.settings.Lease / 3)
	defer renewal.Stop()
	cancel := sync.OnceFunc(func() { close(a.cancelled) })
	for {
		due := false
		select {
		case <-renewal.C:
			due = true
		case <-a.poke:
		case <-ctx.Done():
			return ctx.Err()
		}
		_, err := a.change(ctx, func(record *storev1.Release, work *storev1.Work) {
			if work.GetCancel() {
				cancel()
			}
			if due {
				a.extendLease(record)
			}
		})
		if errors.Is(err, errLost) {
			return err
		}
		a.complain(ctx, "renewing a lease", err)
	}
}

// carryOut takes the work to its end, through its undoing if it comes to that.
func (a *attempt) carryOut(ctx context.Context, record *storev1.Release) (err error) {
	defer link.Contain(a.log.With("operation", a.id), &err)
	for err == nil {
		switch work := queuedWork(record, a.id); {
		case work == nil:
			a.outcome = problem.FromProto(within(record, a.id).GetProblem())
			return nil
		case work.GetPrepared() == nil:
			record, err = a.prepare(ctx, record, work)
		default:
			record, err = a.execute(ctx, record.GetFence(), work)
		}
	}
	return err
}
