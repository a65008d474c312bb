// Package marks follows the traces that releases have in a cluster: Helm's
// records, and the journals that report disturbed objects. It watches only
// metadata, and keeps about 200 bytes for a record, whatever its size.
package marks

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/scope"
)

// forbiddenPause is how often a namespace that can't be watched is tried again.
const forbiddenPause = 30 * time.Second

// Watcher watches the marks of the releases in a scope.
type Watcher struct {
	Journals journal.Store
	Scope    *scope.Scope
	Log      hclog.Logger
}

// Watch is module.Reader's WatchMarks, for one namespace or, given "", all.
func (w Watcher) Watch(ctx context.Context, namespace string, send func(*modulev1.Marks)) error {
	namespaces, several := []string{namespace}, namespace == "" && len(w.Scope.Namespaces()) > 0
	if several {
		namespaces = w.Scope.Namespaces()
	}
	t := newTracker(w.Scope, namespace, namespaces, send)
	disturbed := records.All(w.Journals.Namespace)
	disturbed.Labels = journal.DisturbedLabel + "=true"

	watches, ctx := errgroup.WithContext(ctx)
	start := func(what string, watch func() error) {
		watches.Go(func() error { return kube.Problem(parallel.Safely(watch), "watching %s", what) })
	}
	for _, name := range namespaces {
		report := func(change kube.Change, secret metav1.Object) { t.onRecord(name, change, secret) }
		start("Helm's records", func() error {
			if several {
				return w.watchOneOfSeveral(ctx, name, report)
			}
			return w.Journals.Kube.Watch(ctx, records.All(name), report)
		})
	}
	start("the journals", func() error { return w.Journals.Kube.Watch(ctx, disturbed, t.onJournal) })
	return watches.Wait()
}

// watchOneOfSeveral takes a forbidden namespace to be empty. One that is deleted
// takes the agent's Role with it, and must not blind the agent to the others.
func (w Watcher) watchOneOfSeveral(ctx context.Context, namespace string, report func(kube.Change, metav1.Object)) error {
	empty := false
	for {
		err := w.Journals.Kube.Watch(ctx, records.All(namespace), func(change kube.Change, secret metav1.Object) {
			empty = empty && change != kube.Listing
			report(change, secret)
		})
		if !apierrors.IsForbidden(err) {
			return err
		}
		if !empty {
			w.Log.Warn("Helm's records in one of --namespaces are not watched", "namespace", namespace, "error", err)
			report(kube.Listing, nil)
			report(kube.Listed, nil)
			empty = true
		}
		select {
		case <-time.After(forbiddenPause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
