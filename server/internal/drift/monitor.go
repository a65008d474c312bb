package drift

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"k8s.io/client-go/util/workqueue"

	"github.com/flotilla-sh/flotilla/internal/feature"
	"github.com/flotilla-sh/flotilla/internal/link"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// A check that fails is tried again after these pauses.
const (
	firstRetry = 500 * time.Millisecond
	lastRetry  = 5 * time.Minute
)

// key identifies a release within a cluster.
type key struct{ namespace, name string }

// monitor acts on the drift marks of one connected cluster, a release at a time.
type monitor struct {
	*Service
	name    string
	cluster module.Cluster
	queue   workqueue.TypedRateLimitingInterface[key]

	mu sync.Mutex
	// marks is nil until the cluster has shown that it looks for drift.
	marks map[key]*modulev1.Mark
	// drifted has the releases with known drift.
	drifted map[key]bool

	// taught has the revisions by Helm that the cluster has been given in this session.
	taught map[key]*storev1.Baseline
}

// everyRelease stands in the queue for all of the cluster's.
var everyRelease = key{}

func (s *Service) follow(ctx context.Context, name string, cluster module.Cluster) {
	m := &monitor{
		Service: s, name: name, cluster: cluster, taught: map[key]*storev1.Baseline{}, drifted: map[key]bool{},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[key](firstRetry, lastRetry)),
	}
	defer s.monitors.add(m)()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		defer m.queue.ShutDown()
		survey.FollowMarks(ctx, cluster, &modulev1.MarksRequest{Drift: true}, m.receive, s.Log.With("cluster", name))
	})
	for k, ended := m.queue.Get(); !ended && ctx.Err() == nil; k, ended = m.queue.Get() {
		if err := m.attend(ctx, k); err != nil {
			s.Log.Debug("a release's drift is not known yet", "cluster", name, "namespace", k.namespace, "release", k.name, "error", err)
			m.queue.AddRateLimited(k)
		} else {
			m.queue.Forget(k)
		}
		m.queue.Done(k)
	}
}

func (m *monitor) receive(marks *modulev1.Marks) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if marks.GetComplete() || m.marks == nil {
		m.marks = map[key]*modulev1.Mark{}
		m.queue.Add(everyRelease)
	}
	for _, mark := range marks.GetMarks() {
		k := key{mark.GetNamespace(), mark.GetName()}
		if m.marks[k] = mark; mark.GetRevision() == 0 {
			delete(m.marks, k)
		}
		if !marks.GetComplete() {
			m.queue.Add(k)
		}
	}
}

func (m *monitor) nudge(ref *flotillav1.ReleaseRef) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.marks != nil {
		m.queue.Add(key{ref.GetNamespace(), ref.GetName()})
	}
}

func (m *monitor) mark(k key) *modulev1.Mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	if mark := m.marks[k]; mark != nil {
		return mark
	}
	return &modulev1.Mark{}
}

// attend checks and corrects a release, if it needs that. Mostly it only reads the record.
func (m *monitor) attend(ctx context.Context, k key) (err error) {
	defer link.Contain(m.Log, &err)
	if k == everyRelease {
		for entry, fault := range m.Ledger.InCluster(ctx, m.name) {
			if err = errors.Join(err, fault); fault == nil && !m.calm(entry.Value) {
				m.nudge(entry.Value.GetRef())
			}
		}
		return err
	}
	entry, err := m.Ledger.Get(ctx, &flotillav1.ReleaseRef{Cluster: m.name, Namespace: k.namespace, Name: k.name})
	if err != nil {
		return err
	}
	if err := m.announce(ctx, entry.Value); err != nil {
		return err
	}
	record, mark := entry.Value, m.mark(k)
	latest := release.Latest(record.GetHistory()).GetSummary()
	baseline := release.BaselineOf(latest)
	// Work that is queued ends with a nudge.
	if len(record.GetQueue()) > 0 || !release.Stands(record.GetHistory(), baseline) || modeOf(latest) == flotillav1.DriftMode_DRIFT_MODE_OFF {
		delete(m.taught, k)
		return nil
	}
	unwatched := latest.GetOperationId() == "" && !proto.Equal(m.taught[k], baseline)
	if !unwatched && !outdated(record, mark) && !m.due(k, record) {
		return nil
	}

	select {
	case m.slots <- struct{}{}:
		defer func() { <-m.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	f, err := m.check(ctx, m.cluster, record.GetRef(), mark)
	if err != nil {
		return err
	}
	known := f.record.GetDrift()
	if latest.GetOperationId() == "" {
		m.taught[k] = known.GetBaseline()
	}
	if len(f.diffs) > 0 && release.Drift(record).GetSummary() == nil {
		m.Log.Info("drift found", "release", entry.Key, "objects", len(f.diffs))
	}
	if m.due(k, f.record) {
		return m.correct(ctx, f)
	}
	return f.fault
}

// calm reports whether attend would only read a release's record again, as it
// would nearly all of them whenever a cluster connects.
func (m *monitor) calm(record *storev1.Release) bool {
	k := key{record.GetRef().GetNamespace(), record.GetRef().GetName()}
	byHelm := release.Latest(record.GetHistory()).GetSummary().GetOperationId() == ""
	if byHelm || release.Drift(record).GetSummary() != nil || outdated(record, m.mark(k)) {
		return false
	}
	m.setDrifted(k, false)
	return true
}

// outdated reports whether what is known of a release's drift may no longer hold.
func outdated(record *storev1.Release, mark *modulev1.Mark) bool {
	known := release.Drift(record)
	corrected := known.GetSummary() != nil && known.GetCorrected().AsTime().After(known.GetSummary().GetChecked().AsTime())
	return mark.GetDrift() != known.GetMark() || corrected || known.GetUncheckedBecause() != ""
}

// due reports whether a correction is. If one will be, the release is queued for then.
func (m *monitor) due(k key, record *storev1.Release) bool {
	if !correctable(record) || !m.Gates.Enabled(feature.DriftCorrection) {
		return false
	}
	wait := time.Until(nextCorrection(record.GetDrift()))
	if wait > 0 {
		m.queue.AddAfter(k, wait)
	}
	return wait <= 0
}
