package simulated

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The agent's default --drift-interval, and the most by which it is lengthened.
const (
	sweepInterval = time.Minute
	sweepJitter   = 0.25
)

// watch is a call of WatchMarks. Its cluster's lock guards it.
type watch struct {
	*modulev1.MarksRequest
	send func(*modulev1.Marks)
	// changed has the releases whose marks have yet to be sent.
	changed map[types.NamespacedName]bool
}

// WatchMarks tells of Helm's records at once, and of what is watched for drift at each sweep.
func (c *cluster) WatchMarks(ctx context.Context, req *modulev1.MarksRequest, send func(*modulev1.Marks)) error {
	w := &watch{MarksRequest: req, send: send, changed: map[types.NamespacedName]bool{}}
	c.mu.Lock()
	c.watches[w] = true
	for name := range c.releases {
		w.changed[name] = true
	}
	c.flush(w, true)
	c.mu.Unlock()

	wait.JitterUntilWithContext(ctx, func(context.Context) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.flush(w, false)
	}, sweepInterval, sweepJitter, true)

	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.watches, w)
	return problem.New(problem.Unavailable, "the watch ended: %w", ctx.Err())
}

func (c *cluster) announce(name types.NamespacedName) {
	for w := range c.watches {
		if w.changed[name] = true; !w.GetDrift() {
			c.flush(w, false)
		}
	}
}

func (c *cluster) flush(w *watch, complete bool) {
	marks := &modulev1.Marks{Complete: complete}
	for name := range w.changed {
		if w.GetNamespace() != "" && w.GetNamespace() != name.Namespace {
			continue
		}
		mark := &modulev1.Mark{Namespace: name.Namespace, Name: name.Name}
		if w.GetDrift() {
			mark.Revision = c.releases[name].revision
		} else {
			mark.Newest = c.releases[name].newest()
		}
		marks.Marks = append(marks.Marks, mark)
	}
	if clear(w.changed); complete || len(marks.GetMarks()) > 0 {
		w.send(marks)
	}
}
