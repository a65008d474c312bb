// Package rollout carries out plans, in waves, and takes them back.
//
// All of a rollout's state is in its record. What to do next is decided there,
// and stored, before it is done: a target's step is an operation whose ID
// follows from the record, so a driver that starts after a crash asks for the
// same operations and finds them.
package rollout

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/util/wait"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/observe"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
	"github.com/flotilla-sh/flotilla/server/internal/proposal"
	"github.com/flotilla-sh/flotilla/server/internal/replica"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const sweepInterval = 10 * time.Second

// Parts are what a Service works with.
type Parts struct {
	Store   *store.Store
	Planner *proposal.Planner
	Engine  *operation.Engine
	Log     hclog.Logger
	// Observer may be nil.
	Observer *observe.Observer
	// Mesh is nil without replicas.
	Mesh *replica.Mesh
	// Retention is how long a rollout is kept after its last change.
	Retention time.Duration
}

// Service runs rollouts. It is safe for concurrent use.
type Service struct {
	parts   Parts
	records *store.Table[*storev1.Rollout]
	started time.Time

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup

	mu      sync.Mutex
	drivers map[string]*driver
	// changed is closed, and replaced, when any rollout changes.
	changed chan struct{}
}

// Start returns a service that is resuming the unfinished rollouts. The caller must stop it.
func Start(parts Parts) *Service {
	s := &Service{parts: parts, started: time.Now(), drivers: map[string]*driver{}, changed: make(chan struct{})}
	s.records = store.NewTable(parts.Store, "rollout", indexOf)
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.tasks.Go(func() { wait.UntilWithContext(s.ctx, s.sweep, sweepInterval) })
	s.tasks.Go(func() { wait.UntilWithContext(s.ctx, s.tidy, tidyInterval) })
	parts.Mesh.OnHint(s.hear)
	parts.Mesh.OnLapse(s.catchUp)
	return s
}

// Stop leaves the rollouts where they are, for the next start. Their operations go on.
func (s *Service) Stop() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.tasks.Wait()
}

func (s *Service) sweep(ctx context.Context) {
	for entry, err := range s.records.All(ctx, store.Query{Index: store.Index{State: stateLive}}) {
		if s.complain("looking for unfinished rollouts", err); err == nil && !s.parts.Mesh.Other(entry.Value.GetDriver()) {
			s.wake(entry.Key)
		}
	}
}

// wake starts a rollout's driver, or tells the one that is there to look again.
func (s *Service) wake(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.drivers[id]; d != nil {
		d.poke()
	} else if s.ctx.Err() == nil {
		s.drivers[id] = newDriver(s, id)
		s.tasks.Go(s.drivers[id].run)
	}
}

// retire removes a driver that has nothing to do, unless it has been poked since.
func (s *Service) retire(d *driver) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(d.signal) > 0 {
		return false
	}
	delete(s.drivers, d.id)
	return true
}

func (s *Service) get(ctx context.Context, id string) (store.Entry[*storev1.Rollout], error) {
	entry, err := s.records.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = problem.New(problem.NotFound, "rollout %.80q not found: `flotilla rollout list` shows the known ones", id)
	}
	return entry, err
}

// Get returns a rollout, or problem.NotFound.
func (s *Service) Get(ctx context.Context, id string) (*flotillav1.Rollout, error) {
	entry, err := s.get(ctx, id)
	return entry.Value.GetRollout(), err
}

func (s *Service) scriptOf(ctx context.Context, id string) (*storev1.Script, error) {
	found, err := s.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	script, _, err := s.parts.Planner.Script(ctx, found.GetPlanId())
	return script, err
}

// update changes a rollout's record, as one compare-and-swap, and tells its watchers.
func (s *Service) update(ctx context.Context, id string, script *storev1.Script, change func(*board) error) (b *board, err error) {
	var differs bool
	_, err = s.records.Update(ctx, id, func(record *storev1.Rollout) error {
		before := proto.CloneOf(record)
		b = newBoard(record, script)
		if err := change(b); err != nil {
			return err
		}
		if differs = !proto.Equal(before, record); differs {
			b.Updated = timestamppb.New(b.now)
			s.note(record, before.GetRollout().GetState())
		}
		return nil
	})
	if err == nil && differs {
		s.moved(id)
	}
	return b, err
}

// complain logs the failure of a background task, unless the service is stopping.
func (s *Service) complain(task string, err error) {
	if err != nil && s.ctx.Err() == nil {
		s.parts.Log.Warn(task+" failed", "error", err)
	}
}
