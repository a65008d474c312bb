package operation

import (
	"context"
	"maps"
	"sync"
	"time"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

const (
	// A release that doesn't agree with its mark is looked at again after these pauses.
	firstRecheck = 500 * time.Millisecond
	lastRecheck  = 10 * time.Minute
)

// attendant keeps one connected cluster's releases in step with what happens
// there: revisions made with Helm, and the writes of superseded executors.
type attendant struct {
	*Engine
	name    string
	cluster module.Cluster
	signal  chan struct{}

	mu sync.Mutex
	// arrived has the marks not yet looked at, and complete whether they are all there are.
	arrived  map[string]*modulev1.Mark
	complete bool
}

// suspect is a release whose mark has not been accounted for.
type suspect struct {
	mark  *modulev1.Mark
	due   time.Time
	pause time.Duration
}

// attend resumes a cluster's work when it connects, and follows its marks until the session ends.
func (e *Engine) attend(ctx context.Context, name string, cluster module.Cluster) {
	ctx, cancel := context.WithCancel(ctx)
	defer context.AfterFunc(e.open, cancel)()
	e.resume(ctx, name)

	a := &attendant{Engine: e, name: name, cluster: cluster, signal: make(chan struct{}, 1), arrived: map[string]*modulev1.Mark{}}
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		survey.FollowMarks(ctx, cluster, &modulev1.MarksRequest{}, a.receive, e.parts.Log.With("cluster", name))
	})
	a.run(ctx)
}

func (a *attendant) ref(mark *modulev1.Mark) *flotillav1.ReleaseRef {
	return &flotillav1.ReleaseRef{Cluster: a.name, Namespace: mark.GetNamespace(), Name: mark.GetName()}
}

func (a *attendant) receive(marks *modulev1.Marks) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if marks.GetComplete() {
		clear(a.arrived)
		a.complete = true
	}
	for _, mark := range marks.GetMarks() {
		a.arrived[release.Key(a.ref(mark))] = mark
	}
	select {
	case a.signal <- struct{}{}:
	default:
	}
}

// collect returns the marks that have arrived. If they are complete, each
// release that has none gets an empty one, and those that agree are left out.
func (a *attendant) collect(ctx context.Context) map[string]*modulev1.Mark {
	a.mu.Lock()
	marks, complete := maps.Clone(a.arrived), a.complete
	clear(a.arrived)
	a.complete = false
	a.mu.Unlock()
	if !complete {
		return marks
	}
	for entry, err := range a.parts.Ledger.InCluster(ctx, a.name) {
		switch ref, mark := entry.Value.GetRef(), marks[entry.Key]; {
		case err != nil:
			a.complain(ctx, "listing a cluster's releases", err)
		case agrees(entry.Value, mark):
			delete(marks, entry.Key)
		case mark == nil:
			marks[entry.Key] = &modulev1.Mark{Namespace: ref.GetNamespace(), Name: ref.GetName()}
		}
	}
	return marks
}

func (a *attendant) run(ctx context.Context) {
	suspects := map[string]*suspect{}
	for {
		for key, mark := range a.collect(ctx) {
			suspects[key] = &suspect{mark: mark}
		}
		next := lastRecheck
		for key, s := range suspects {
			if !time.Now().Before(s.due) {
				if a.account(ctx, s.mark) {
					delete(suspects, key)
					continue
				}
				s.pause = min(max(2*s.pause, firstRecheck), lastRecheck)
				s.due = time.Now().Add(s.pause)
			}
			next = min(next, time.Until(s.due))
		}
		select {
		case <-a.signal:
		case <-time.After(next):
		case <-ctx.Done():
			return
		}
	}
}

// agrees reports whether a release is at rest, and as its mark says.
func agrees(record *storev1.Release, mark *modulev1.Mark) bool {
	return len(record.GetQueue()) == 0 && !mark.GetDisturbed() && survey.Agrees(record.GetHistory(), mark.GetNewest())
}

// account acts on a mark, and reports whether that is the end of the matter. A
// mark may be late, so it only decides whether the release gets a survey.
func (a *attendant) account(ctx context.Context, mark *modulev1.Mark) bool {
	entry, err := a.parts.Ledger.Get(ctx, a.ref(mark))
	switch {
	case err != nil || len(entry.Value.GetQueue()) > 0:
		return false
	case entry.Version == "", agrees(entry.Value, mark):
		return true
	}
	situation, err := a.parts.Surveyor.Survey(ctx, a.cluster, entry.Value, survey.ToChange)
	if err != nil || situation.Doubt != nil {
		a.parts.Log.Debug("a release can't be brought up to date", "release", entry.Key, "error", err)
		return false
	}
	if kept, err := a.parts.Surveyor.Keep(ctx, entry, situation); !kept {
		a.complain(ctx, "taking in changes made with Helm", err)
		return false
	}
	if len(situation.Inspection.GetDisturbed().GetItems()) == 0 {
		return true
	}
	a.complain(ctx, "starting a repair", a.Correct(ctx, entry.Value.GetRef(), nil))
	return false
}
