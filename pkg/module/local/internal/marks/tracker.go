package marks

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/scope"
)

// record is one of Helm's, and whether its labels are in scope.
type record struct {
	*modulev1.HelmRecordInfo
	selected bool
}

// tracker turns the changes of the watches into marks.
type tracker struct {
	scope     *scope.Scope
	namespace string
	send      func(*modulev1.Marks)

	mu      sync.Mutex
	records map[types.NamespacedName][]record
	// disturbed says of each disturbed release whether its journal's labels are in scope.
	disturbed map[types.NamespacedName]bool
	// Nothing is sent unless both maps are whole. unlisted has the namespaces of
	// the watches of records that are not.
	unlisted       map[string]bool
	journalsListed bool
}

func newTracker(limits *scope.Scope, namespace string, watched []string, send func(*modulev1.Marks)) *tracker {
	t := &tracker{scope: limits, namespace: namespace, send: send, records: map[types.NamespacedName][]record{}, unlisted: map[string]bool{}}
	for _, name := range watched {
		t.unlisted[name] = true
	}
	return t
}

func (t *tracker) covers(namespace string) bool {
	return (t.namespace == "" || namespace == t.namespace) && t.scope.Namespace(namespace, "") == nil
}

func (t *tracker) onRecord(watched string, change kube.Change, secret metav1.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch change {
	case kube.Listing:
		t.unlisted[watched] = true
		maps.DeleteFunc(t.records, func(release types.NamespacedName, _ []record) bool {
			return watched == "" || release.Namespace == watched
		})
	case kube.Listed:
		delete(t.unlisted, watched)
		t.sendAll()
	case kube.Present, kube.Deleted:
		name, info := records.Describe(secret)
		if info == nil || !t.covers(secret.GetNamespace()) {
			return
		}
		release := types.NamespacedName{Namespace: secret.GetNamespace(), Name: name}
		defer t.sendIfChanged(release, t.mark(release))
		kept := slices.DeleteFunc(t.records[release], func(old record) bool { return old.GetRevision() == info.GetRevision() })
		if change == kube.Present {
			kept = append(kept, record{info, t.scope.Selects(secret.GetLabels())})
		}
		if t.records[release] = kept; len(kept) == 0 {
			delete(t.records, release)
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
		if !t.covers(release.Namespace) {
			return
		}
		defer t.sendIfChanged(release, t.mark(release))
		set, _ := labels.ConvertSelectorToLabelsMap(secret.GetAnnotations()[journal.LabelsAnnotation])
		if t.disturbed[release] = t.scope.Selects(set); change == kube.Deleted {
			delete(t.disturbed, release)
		}
	}
}

// mark says nothing of a release that is out of scope, as of one that is absent.
func (t *tracker) mark(release types.NamespacedName) *modulev1.Mark {
	mark := &modulev1.Mark{Namespace: release.Namespace, Name: release.Name}
	selected, disturbed := t.disturbed[release]
	var newest *modulev1.HelmRecordInfo
	for _, r := range t.records[release] {
		if r.GetRevision() > newest.GetRevision() {
			newest, selected = r.HelmRecordInfo, r.selected
		}
	}
	if selected {
		mark.Newest, mark.Disturbed = proto.CloneOf(newest), disturbed
	}
	return mark
}

func (t *tracker) whole() bool { return len(t.unlisted) == 0 && t.journalsListed }

func (t *tracker) sendIfChanged(release types.NamespacedName, before *modulev1.Mark) {
	if after := t.mark(release); t.whole() && !proto.Equal(before, after) {
		t.send(&modulev1.Marks{Marks: []*modulev1.Mark{after}})
	}
}

func (t *tracker) sendAll() {
	if !t.whole() {
		return
	}
	releases := slices.AppendSeq(slices.Collect(maps.Keys(t.records)), maps.Keys(t.disturbed))
	slices.SortFunc(releases, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	all := &modulev1.Marks{Complete: true}
	for _, release := range slices.Compact(releases) {
		if mark := t.mark(release); mark.GetNewest() != nil || mark.GetDisturbed() {
			all.Marks = append(all.Marks, mark)
		}
	}
	t.send(all)
}
