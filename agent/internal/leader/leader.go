// Package leader lets one of a cluster's agents work at a time, by a Lease. That
// spares duplicate work; what makes a stale leader harmless is the fence.
package leader

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// releaseTimeout bounds giving up the Lease, which otherwise expires.
const releaseTimeout = 3 * time.Second

// Timing is that of client-go's leader election.
type Timing struct {
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
}

// Check refuses durations with which two agents could both think they lead.
func (t Timing) Check() error {
	// A Lease holds whole seconds.
	if t.RetryPeriod <= 0 || t.RenewDeadline <= t.RetryPeriod*6/5 || t.LeaseDuration.Truncate(time.Second) <= t.RenewDeadline {
		return problem.New(problem.Invalid, "--leader-elect-lease-duration (%s, in whole seconds) must exceed --leader-elect-renew-deadline (%s), "+
			"and that 1.2 times a positive --leader-elect-retry-period (%s)", t.LeaseDuration, t.RenewDeadline, t.RetryPeriod)
	}
	return nil
}

// Election is one agent's part in an election.
type Election struct {
	Client          coordinationv1client.LeasesGetter
	Namespace, Name string
	// Holder names this agent. No other live process may have that name.
	Holder string
	Timing Timing
	Log    hclog.Logger
	// Restore is called before a missing Lease is created, as its namespace may
	// have been deleted, with all else that the agent keeps there.
	Restore func(context.Context) error

	standby atomic.Bool
}

// Standby reports whether another agent held the Lease when this one last looked.
func (e *Election) Standby() bool { return e.standby.Load() }

// Run calls lead for each term in which this agent holds the Lease, with a
// context that ends with the term. Once ctx has ended or lead has failed, it
// waits for lead, releases the Lease and returns lead's error.
func (e *Election) Run(ctx context.Context, lead func(context.Context) error) error {
	defer e.release(ctx)
	for ctx.Err() == nil {
		if err := e.term(ctx, lead); err != nil {
			return err
		}
	}
	return nil
}

func (e *Election) term(ctx context.Context, lead func(context.Context) error) error {
	campaign, end := context.WithCancel(ctx)
	defer end()
	won, over := make(chan context.Context, 1), make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          &watchedLock{LeaseLock: e.lock(), election: e, deposed: end},
		LeaseDuration: e.Timing.LeaseDuration, RenewDeadline: e.Timing.RenewDeadline, RetryPeriod: e.Timing.RetryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { won <- term },
			OnStoppedLeading: func() { close(over) },
		},
	})
	if err != nil {
		return err
	}
	go elector.Run(campaign)
	select {
	case term := <-won:
		e.Log.Info("leading", "lease", e.Namespace+"/"+e.Name, "as", e.Holder)
		if err = lead(term); err == nil && ctx.Err() == nil {
			e.Log.Warn("lost the Lease, and stopped working")
		}
	case <-over:
	}
	end()
	<-over
	return err
}

func (e *Election) lock() *resourcelock.LeaseLock {
	return &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: e.Name},
		Client:    e.Client, LockConfig: resourcelock.ResourceLockConfig{Identity: e.Holder},
	}
}

// release is ours because client-go's runs before the work has stopped.
func (e *Election) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	lock := e.lock()
	record, _, err := lock.Get(ctx)
	if err != nil || record.HolderIdentity != e.Holder {
		return
	}
	record.HolderIdentity = ""
	if err := lock.Update(ctx, *record); err != nil {
		e.Log.Warn("could not release the Lease", "error", err)
	}
}
