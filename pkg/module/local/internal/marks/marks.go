// Package marks follows the traces that releases have in a cluster: Helm's
// records, and the journals that report disturbed objects. It watches only
// metadata, and keeps about 200 bytes for a record, whatever its size.
package marks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
)

// Watch is module.Reader's WatchMarks, for one namespace or, given "", all.
func Watch(ctx context.Context, journals journal.Store, namespace string, send func(*modulev1.Marks)) error {
	t := &tracker{namespace: namespace, send: send}
	disturbed := records.All(journals.Namespace)
	disturbed.Labels = journal.DisturbedLabel + "=true"

	watches, ctx := errgroup.WithContext(ctx)
	watch := func(what string, selection kube.Selection, report func(kube.Change, metav1.Object)) {
		watches.Go(func() error {
			return parallel.Safely(func() error { return kube.Problem(journals.Kube.Watch(ctx, selection, report), "watching %s", what) })
		})
	}
	watch("Helm's records", records.All(namespace), t.onRecord)
	watch("the journals", disturbed, t.onJournal)
	return watches.Wait()
}

// tracker turns the changes of the two watches into marks.
type tracker struct {
	namespace string
	send      func(*modulev1.Marks)

	mu        sync.Mutex
	records   map[types.NamespacedName][]*modulev1.HelmRecordInfo
	disturbed map[types.NamespacedName]bool
	// Nothing is sent unless both maps are whole.
	recordsListed, journalsListed bool
}

func (t *tracker) onRecord(change kube.Change, secret metav1.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch change {
	case kube.Listing:
		t.records, t.recordsListed = map[types.NamespacedName][]*modulev1.HelmRecordInfo{}, false
	case kube.Listed:
		t.recordsListed = true
		t.sendAll()
	case kube.Present, kube.Deleted:
		name, info := records.Describe(secret)
		if info == nil {
			return
		}
		release := types.NamespacedName{Namespace: secret.GetNamespace(), Name: name}
		before := t.mark(release)
		infos := slices.DeleteFunc(t.records[release], func(old *modulev1.HelmRecordInfo) bool { return old.GetRevision() == info.GetRevision() })
		if change == kube.Present {
			infos = append(infos, info)
		}
		if t.records[release] = infos; len(infos) == 0 {
			delete(t.records, release)
		}
		if after := t.mark(release); !proto.Equal(before, after) {
			t.sendOne(after)
		}
	}
}

func (t *tracker) onJournal(change kube.Change, secret metav1.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch change {
	case kube.Listing:
		t.disturbed, t.journalsListed = map[types.NamespacedName]bool{}, false
	case kube.Listed:
		t.journalsListed = true
		t.sendAll()
	case kube.Present, kube.Deleted:
		release := types.NamespacedName{Namespace: secret.GetLabels()[journal.NamespaceLabel], Name: secret.GetLabels()[journal.NameLabel]}
		if t.namespace != "" && release.Namespace != t.namespace || t.disturbed[release] == (change == kube.Present) {
			return
		}
		if t.disturbed[release] = true; change == kube.Deleted {
			delete(t.disturbed, release)
		}
		t.sendOne(t.mark(release))
	}
}

func (t *tracker) mark(release types.NamespacedName) *modulev1.Mark {
	mark := &modulev1.Mark{Namespace: release.Namespace, Name: release.Name, Disturbed: t.disturbed[release]}
	for _, info := range t.records[release] {
		if info.GetRevision() > mark.GetNewest().GetRevision() {
			mark.Newest = info
		}
	}
	return mark
}

func (t *tracker) sendOne(mark *modulev1.Mark) {
	if t.recordsListed && t.journalsListed {
		t.send(&modulev1.Marks{Marks: []*modulev1.Mark{proto.CloneOf(mark)}})
	}
}

func (t *tracker) sendAll() {
	if !t.recordsListed || !t.journalsListed {
		return
	}
	releases := slices.AppendSeq(slices.Collect(maps.Keys(t.records)), maps.Keys(t.disturbed))
	slices.SortFunc(releases, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	all := &modulev1.Marks{Complete: true}
	for _, release := range slices.Compact(releases) {
		all.Marks = append(all.Marks, proto.CloneOf(t.mark(release)))
	}
	t.send(all)
}
