// Package operation accepts requests durably and carries them out, one at a
// time for each release, whatever dies meanwhile.
//
// All of an operation's state is in its release's record, and each step is one
// compare-and-swap of that record:
//
//	submit    the work joins the queue, and only then is acknowledged
//	acquire   a runner takes the lease, and keeps renewing it
//	prepare   the command is stored, with a pending revision and a higher fence
//	conclude  the result changes the history, and the work leaves the queue
//	settle    the operation's own record is brought up to date
//
// Whoever finds an expired lease goes on from the last step that was stored, as
// does the replica to which the cluster's session has moved.
// What is in memory, the runners and the events, only saves waiting.
package operation

import (
	"context"
	"sync"

	"github.com/hashicorp/go-hclog"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/flotilla-sh/flotilla/internal/feature"
	"github.com/flotilla-sh/flotilla/internal/logging"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/audit"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/observe"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
	"github.com/flotilla-sh/flotilla/server/internal/store"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// Clusters is how the engine reaches clusters.
type Clusters interface {
	// Connect fails with problem.ClusterNotFound or problem.ClusterOffline.
	Connect(ctx context.Context, name string) (module.Cluster, error)
	// OnConnect calls f for each session, with a context that ends with it.
	OnConnect(f func(ctx context.Context, name string, c module.Cluster))
}

// Parts are what an Engine works with.
type Parts struct {
	Store     *store.Store
	Ledger    *release.Ledger
	Surveyor  *survey.Surveyor
	Drafter   *draft.Drafter
	Clusters  Clusters
	Audit     *audit.Log
	Gates     feature.Gates
	Log       hclog.Logger
	Placement Placement
	// Mesh is nil without replicas.
	Mesh *replica.Mesh
	// Observer may be nil.
	Observer *observe.Observer
}

// Engine runs operations. It is safe for concurrent use.
type Engine struct {
	parts    Parts
	settings Settings
	archive  archive
	feeds    feeds
	slots    slots

	// open ends when the engine takes no more work, and alive when work must stop.
	open, alive context.Context
	close, stop context.CancelFunc
	tasks       sync.WaitGroup

	mu      sync.Mutex
	runners map[string]*runner
}

var errShuttingDown = problem.New(problem.Unavailable, "the server is shutting down")

// Start returns an engine that is resuming whatever was left unfinished. The
// caller must drain it.
func Start(parts Parts, settings Settings) *Engine {
	e := &Engine{
		parts:    parts,
		settings: settings,
		archive:  newArchive(parts.Store),
		slots:    newSlots(settings.Concurrent),
		runners:  map[string]*runner{},
	}
	e.alive, e.stop = context.WithCancel(context.Background())
	e.open, e.close = context.WithCancel(e.alive)
	e.tasks.Go(func() { wait.UntilWithContext(e.open, func(ctx context.Context) { e.resume(ctx, "") }, settings.Lease) })
	e.tasks.Go(func() { wait.UntilWithContext(e.open, e.tidy, tidyInterval) })
	parts.Clusters.OnConnect(e.attend)
	parts.Mesh.OnHint(e.hear)
	return e
}

// Drain refuses new work and waits for the work under way. When ctx ends it
// stops what is left, which the next start resumes.
func (e *Engine) Drain(ctx context.Context) {
	e.mu.Lock()
	e.close()
	e.mu.Unlock()
	defer e.stop()
	defer context.AfterFunc(ctx, e.stop)()
	e.tasks.Wait()
}

// resume gives a runner to each release that has work. Given a cluster, it
// looks only there, and also wakes the runners that are waiting.
func (e *Engine) resume(ctx context.Context, cluster string) {
	for entry, err := range e.parts.Ledger.Busy(ctx, cluster, "") {
		if err != nil {
			e.complain(ctx, "looking for unfinished operations", err)
			continue
		}
		e.wake(entry.Value.GetRef(), cluster != "")
	}
}

// wake starts a release's runner. One that is there is told to look again, if poke is set.
func (e *Engine) wake(ref *flotillav1.ReleaseRef, poke bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r := e.runners[release.Key(ref)]
	switch {
	case r == nil && e.open.Err() == nil:
		r = newRunner(e, ref)
		e.runners[release.Key(ref)] = r
		e.tasks.Go(r.run)
	case r != nil && poke:
		select {
		case r.poke <- struct{}{}:
		default:
		}
	}
}

// retire removes a runner that found nothing to do, unless it has been poked since.
func (e *Engine) retire(r *runner) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	select {
	case <-r.poke:
		return false
	default:
		delete(e.runners, release.Key(r.ref))
		return true
	}
}

// update changes a release's record and tells those who watch its operations.
func (e *Engine) update(ctx context.Context, ref *flotillav1.ReleaseRef, change func(*storev1.Release) error) (*storev1.Release, error) {
	record, err := e.parts.Ledger.Update(ctx, ref, change)
	if err != nil {
		return nil, err
	}
	for _, work := range record.GetQueue() {
		e.touch(work.GetOperation().GetId())
	}
	for _, operation := range record.GetFinished() {
		e.touch(operation.GetId())
	}
	return record, nil
}

// complain logs the failure of a background task, unless it was told to end.
func (e *Engine) complain(ctx context.Context, task string, err error) {
	if err != nil && ctx.Err() == nil {
		logging.For(ctx, e.parts.Log).Warn(task+" failed", "error", err)
	}
}
