package rollout

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	// pollInterval is how often what can only be polled is looked at.
	pollInterval = time.Second
	// idleInterval is how long a driver that expects only reports waits for one.
	idleInterval = time.Minute
	// A turn rewrites the whole record, so reports gather for this long for each
	// target, and longer for each step under way: those keep the clusters busy meanwhile.
	gatherEach   = 20 * time.Microsecond
	gatherActive = 200 * time.Microsecond
)

// driver keeps a step running for each of a rollout's active targets, and
// brings what they report into its record.
type driver struct {
	*Service
	id     string
	script *storev1.Script
	signal chan struct{}
	// steps has the step last started for each target, and back the deferred clusters that are online.
	steps map[int]*step
	back  map[string]bool

	inbox   sync.Mutex
	reports []report
}

func newDriver(s *Service, id string) *driver {
	return &driver{Service: s, id: id, signal: make(chan struct{}, 1), steps: map[int]*step{}}
}

func (d *driver) poke() {
	select {
	case d.signal <- struct{}{}:
	default:
	}
}

func (d *driver) post(r report) {
	d.inbox.Lock()
	defer d.inbox.Unlock()
	d.reports = append(d.reports, r)
	d.poke()
}

func (d *driver) run() {
	ctx, cancel := context.WithCancel(d.ctx)
	var steps sync.WaitGroup
	defer steps.Wait()
	defer cancel()
	for ctx.Err() == nil {
		pause := sweepInterval
		b, err := d.turn(ctx)
		if err == nil {
			err = d.announce(ctx, b.record)
		}
		if errors.Is(err, errDriven) {
			if d.retire(d) {
				return
			}
			<-d.signal
			continue
		}
		switch d.complain("advancing rollout "+d.id, err); {
		case err != nil:
		case !live(b.record) && d.retire(d):
			d.parts.Log.Info("rollout stopped", "rollout", d.id, "state", b.GetState().String())
			return
		default:
			d.dispatch(ctx, b, &steps)
			pause = d.lookAround(ctx, b)
			select {
			case <-time.After(min(gatherEach*time.Duration(len(b.targets))+gatherActive*time.Duration(len(d.steps)), pollInterval)):
			case <-ctx.Done():
			}
		}
		select {
		case <-d.signal:
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// turn stores all that has been reported, and what follows from it.
func (d *driver) turn(ctx context.Context) (b *board, err error) {
	defer link.Contain(d.parts.Log.With("rollout", d.id), &err)
	if d.script == nil {
		script, err := d.scriptOf(ctx, d.id)
		if err != nil {
			return nil, err
		}
		d.script = script
	}
	d.inbox.Lock()
	reports := d.reports
	d.inbox.Unlock()
	b, err = d.update(ctx, d.id, d.script, func(b *board) error {
		if err := d.claim(b.record); err != nil {
			return err
		}
		if d.restored(b) {
			// It fails only for a rollout that is not moving anyway.
			_ = b.pause()
		}
		for _, r := range reports {
			b.take(r)
		}
		b.schedule(d.back)
		return nil
	})
	if err == nil {
		d.inbox.Lock()
		defer d.inbox.Unlock()
		d.reports = d.reports[len(reports):]
	}
	return b, err
}

// restored reports whether the record is from before a restore, and nobody has said to go on since.
func (d *driver) restored(b *board) bool { return b.record.GetEpoch() < d.parts.Store.Epoch() }

// dispatch starts the steps that the record has and the driver lacks, and stops those of no more use.
func (d *driver) dispatch(ctx context.Context, b *board, steps *sync.WaitGroup) {
	for _, t := range b.targets {
		if !t.active() {
			delete(d.steps, t.index)
			continue
		}
		s := d.steps[t.index]
		fresh := s == nil || s.number != t.progress.GetStep()
		if fresh {
			s = d.newStep(b, t)
			d.steps[t.index] = s
		}
		if t.State != reverting && (b.GetState() == undoing || d.restored(b)) {
			s.abort(cmp.Or(b.record.GetUndoer(), "a restore of the server"))
		}
		if fresh {
			traced := tracing.Adopt(ctx, b.record.GetTraceparent())
			steps.Go(func() { s.run(traced) })
		}
	}
}

// lookAround notes which deferred clusters are back, and returns how long to wait for news.
func (d *driver) lookAround(ctx context.Context, b *board) time.Duration {
	pause := idleInterval
	d.back = map[string]bool{}
	for _, t := range b.targets {
		cluster := t.line.GetCluster()
		if _, asked := d.back[cluster]; t.State == deferred && !asked {
			d.back[cluster], pause = !problem.Is(d.parts.Engine.Reachable(ctx, cluster), problem.ClusterOffline), pollInterval
		}
	}
	for _, wave := range b.GetWaves() {
		if wave.State == waveSoaking && b.GetState() == running {
			pause = min(pause, max(time.Until(wave.GetSoakEnds().AsTime()), pollInterval/10))
		}
	}
	return pause
}
