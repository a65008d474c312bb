package leader

import (
	"context"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// watchedLock ends a term on sight of another holder. client-go would let an
// agent that wakes from a pause go on until its renew deadline.
type watchedLock struct {
	*resourcelock.LeaseLock
	election *Election
	deposed  func()
	held     bool
}

func (l *watchedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.LeaseLock.Get(ctx)
	if err == nil {
		other := record.HolderIdentity != "" && record.HolderIdentity != l.Identity()
		if was := l.election.standby.Swap(other); other && !was {
			l.election.Log.Info("standing by", "leader", record.HolderIdentity)
		}
		if other && l.held {
			l.deposed()
		}
	}
	return record, raw, err
}

func (l *watchedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if err := l.election.Restore(ctx); err != nil {
		return err
	}
	return l.write(ctx, l.LeaseLock.Create, record)
}

func (l *watchedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, l.LeaseLock.Update, record)
}

// write heeds ctx's deadline but not its cancellation. A write that is abandoned
// can still land, after the Lease has been released.
func (l *watchedLock) write(ctx context.Context, put func(context.Context, resourcelock.LeaderElectionRecord) error, record resourcelock.LeaderElectionRecord) error {
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(l.election.Timing.RenewDeadline)
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	err := put(ctx, record)
	if err == nil {
		l.held = true
		l.election.standby.Store(false)
	}
	return err
}
