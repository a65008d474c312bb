// Package sweep notices that others have changed a release's objects. It holds
// no watch and no object: at intervals it lists metadata, a kind at a time for
// all releases, and compares it with the notes in their journals. It keeps about
// 300 bytes for an object.
package sweep

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/scope"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// jitter is the most by which a pause is longer than the interval, as a fraction of it.
const jitter = 0.25

// Sweeper sweeps one cluster. It is safe for concurrent use.
type Sweeper struct {
	Journals journal.Store
	Scope    *scope.Scope
	Log      hclog.Logger
	// Interval is 0 for no sweeps.
	Interval time.Duration

	mu sync.Mutex
	// taught has the releases whose objects no journal lists, as Helm made them.
	taught map[types.NamespacedName]*subject
}

func nameOf(release *flotillav1.ReleaseRef) types.NamespacedName {
	return types.NamespacedName{Namespace: release.GetNamespace(), Name: release.GetName()}
}

// Learn notes the objects of a dry run that looks for drift, if Helm made its revision.
func (s *Sweeper) Learn(cmd *modulev1.Command) {
	if s.Interval == 0 || !cmd.GetCompare().GetDrift() || cmd.GetRevision().GetOperationId() != "" {
		return
	}
	var items []*modulev1.Item
	for _, step := range cmd.GetPlan().GetSteps() {
		for _, object := range step.GetApply().GetObjects() {
			items = append(items, &modulev1.Item{Ref: object.GetRef(), Version: object.GetVersion()})
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taught == nil {
		s.taught = map[types.NamespacedName]*subject{}
	}
	s.taught[nameOf(cmd.GetRelease())] = subjectOf(cmd.GetRevision().GetNumber(), items)
}

// Forget undoes Learn, for a release whose journal a command has renewed.
func (s *Sweeper) Forget(release *flotillav1.ReleaseRef) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.taught, nameOf(release))
}

// Watch is module.Reader's WatchMarks with MarksRequest.drift.
func (s *Sweeper) Watch(ctx context.Context, namespace string, send func(*modulev1.Marks)) error {
	w := &watch{Sweeper: s, namespace: namespace, send: send}
	if s.Interval > 0 {
		wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
			if err := parallel.Safely(func() error { return w.sweep(ctx) }); err != nil && ctx.Err() == nil {
				s.Log.Warn("looking for drift failed", "error", err)
			}
		}, s.Interval, jitter, true)
	}
	<-ctx.Done()
	return problem.New(problem.Unavailable, "the watch for drift ended: %w", ctx.Err())
}

// watch is the state of one call of Watch.
type watch struct {
	*Sweeper
	namespace string
	send      func(*modulev1.Marks)

	journals map[types.NamespacedName]journalled
	// sent is nil until the complete marks have been.
	sent map[types.NamespacedName]*modulev1.Mark
}

func (w *watch) sweep(ctx context.Context) error {
	if err := w.readJournals(ctx); err != nil {
		return err
	}
	subjects, marks := w.subjects(), map[types.NamespacedName]*modulev1.Mark{}
	digests, err := inspect(w.Scope.Confine(ctx), w.Journals.Kube, subjects)
	if err != nil {
		return err
	}
	for name, s := range subjects {
		marks[name] = &modulev1.Mark{Namespace: name.Namespace, Name: name.Name, Revision: s.revision}
		// An object that is put back and deleted again between two sweeps must be news.
		if digests[name] != 0 {
			marks[name].Drift = fmt.Sprintf("%x@%s", digests[name], w.journals[name].version)
		}
	}

	news := &modulev1.Marks{Complete: w.sent == nil}
	for name, last := range w.sent {
		if w.journals[name].busy {
			marks[name] = last
		} else if marks[name] == nil {
			news.Marks = append(news.Marks, &modulev1.Mark{Namespace: name.Namespace, Name: name.Name})
		}
	}
	for name, mark := range marks {
		if !proto.Equal(mark, w.sent[name]) {
			news.Marks = append(news.Marks, proto.CloneOf(mark))
		}
	}
	if w.sent = marks; news.GetComplete() || len(news.GetMarks()) > 0 {
		w.send(news)
	}
	return nil
}

// subjects leaves out the releases that a command is changing.
func (w *watch) subjects() map[types.NamespacedName]*subject {
	subjects := map[types.NamespacedName]*subject{}
	for name, j := range w.journals {
		if j.subject != nil {
			subjects[name] = j.subject
		}
	}
	w.mu.Lock()
	maps.Copy(subjects, w.taught)
	w.mu.Unlock()
	maps.DeleteFunc(subjects, func(name types.NamespacedName, _ *subject) bool {
		return w.journals[name].busy || w.namespace != "" && name.Namespace != w.namespace
	})
	return subjects
}
