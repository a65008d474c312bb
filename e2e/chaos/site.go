package chaos

import (
	"context"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const (
	jobSucceeded = `{"startTime": "NOW", "completionTime": "NOW", "succeeded": 1,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}`
	podSucceeded = `{"phase": "Succeeded"}`
)

// site is a control plane that rigs share. It stands in for the controllers and
// the kubelet that would run hooks, and counts the runs.
type site struct {
	*testbed.Cluster
	metadata    metadata.Interface
	checkpoints checkpoints
	stopHooks   context.CancelFunc
	running     sync.WaitGroup

	auditing sync.Mutex
	audited  testbed.AuditMark

	mu   sync.Mutex
	runs map[types.NamespacedName]sets.Set[types.UID]
}

func startSite(ctx context.Context, dir string) (*site, error) {
	cluster, err := testbed.Start(ctx, testbed.Options{Dir: dir, Audit: true})
	if err != nil {
		return nil, err
	}
	s := &site{Cluster: cluster, metadata: metadata.NewForConfigOrDie(cluster.Config), runs: map[types.NamespacedName]sets.Set[types.UID]{}}
	ctx, s.stopHooks = context.WithCancel(ctx)
	s.runHooks(ctx, schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}, jobSucceeded)
	s.runHooks(ctx, schema.GroupVersionResource{Version: "v1", Resource: "pods"}, podSucceeded)
	return s, nil
}

func (s *site) stop() {
	s.stopHooks()
	s.running.Wait()
	s.Stop()
}

func (s *site) runHooks(ctx context.Context, resource schema.GroupVersionResource, status string) {
	var seen sync.Map
	run := func(object any) {
		hook := object.(*metav1.PartialObjectMetadata)
		if _, again := seen.LoadOrStore(hook.UID, true); !again {
			s.count(hook.ObjectMeta)
			s.running.Go(func() { s.finishHook(ctx, resource, hook, status) })
		}
	}
	informer := metadatainformer.NewFilteredMetadataInformer(s.metadata, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
	// After an outage, a hook that was replaced shows as an update.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: run, UpdateFunc: func(_, object any) { run(object) }})
	s.running.Go(func() { informer.RunWithContext(ctx) })
}

func (s *site) finishHook(ctx context.Context, resource schema.GroupVersionResource, hook *metav1.PartialObjectMetadata, status string) {
	if held := s.checkpoints.of(hook.Namespace).reach(inCluster, hook.Name+" runs"); held != nil {
		held.wait(ctx)
	}
	status = strings.ReplaceAll(status, "NOW", time.Now().UTC().Format(time.RFC3339))
	patch := []byte(`{"metadata": {"uid": "` + string(hook.UID) + `"}, "status": ` + status + `}`)
	_ = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		_, err := s.metadata.Resource(resource).Namespace(hook.Namespace).Patch(ctx, hook.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		return err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err), nil
	})
}

func (s *site) count(hook metav1.ObjectMeta) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := types.NamespacedName{Namespace: hook.Namespace, Name: hook.Name}
	s.runs[name] = s.runs[name].Union(sets.New(hook.UID))
}

// countAudited adds the hooks in the audit log, which has even those that came
// and went while the site's watches were broken.
func (s *site) countAudited() error {
	s.auditing.Lock()
	defer s.auditing.Unlock()
	next, err := s.Mark()
	if err != nil {
		return err
	}
	created, err := s.Created(s.audited)
	for _, hook := range created {
		s.count(hook)
	}
	s.audited = next
	return err
}

// runsOf returns how many objects have ever had a hook's name.
func (s *site) runsOf(namespace, hook string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs[types.NamespacedName{Namespace: namespace, Name: hook}].Len()
}
