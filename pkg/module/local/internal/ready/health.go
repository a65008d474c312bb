package ready

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

const (
	healthy     = flotillav1.Health_HEALTH_READY
	progressing = flotillav1.Health_HEALTH_PROGRESSING
	failed      = flotillav1.Health_HEALTH_FAILED
	terminating = flotillav1.Health_HEALTH_TERMINATING
	missing     = flotillav1.Health_HEALTH_MISSING
	unknown     = flotillav1.Health_HEALTH_UNKNOWN
)

// Kinds, as schema.GroupKind prints them.
const (
	podKind        = "Pod"
	claimKind      = "PersistentVolumeClaim"
	jobKind        = "Job.batch"
	deploymentKind = "Deployment.apps"
	crdKind        = "CustomResourceDefinition.apiextensions.k8s.io"
)

// Assessor judges the health of live objects. It remembers what it has read
// from the cluster, so make one for each use. It is safe for concurrent use.
type Assessor struct {
	Kube *kube.Client
	// lateClasses maps a StorageClass's name to whether it binds late.
	lateClasses sync.Map
}

// Health is kstatus's verdict, but for four corrections: a Job is ready only
// once complete, a failed Pod has failed, and neither a paused Deployment nor a
// claim that awaits its first consumer is waiting for anything.
func (a *Assessor) Health(ctx context.Context, live metav1.Object) (flotillav1.Health, string) {
	object, whole := live.(*unstructured.Unstructured)
	var kind string
	if whole {
		kind = object.GroupVersionKind().GroupKind().String()
	}
	// Before deletion is considered, which may follow the end at once.
	if kind == jobKind || kind == podKind {
		if health, message := outcome(object); health != progressing || kind == jobKind && live.GetDeletionTimestamp() == nil {
			return health, message
		}
	}
	switch {
	case live.GetDeletionTimestamp() != nil:
		return terminating, deletion(live)
	case !whole:
		return healthy, ""
	case kind == deploymentKind && isTrue(object, "spec", "paused"):
		return healthy, "Deployment is paused"
	case kind == claimKind && a.awaitsConsumer(ctx, object):
		return healthy, "PVC will be bound for its first consumer"
	}
	result, err := status.Compute(withNumericGeneration(object))
	switch {
	case err != nil:
		return unknown, Clean(err.Error())
	case result.Status == status.CurrentStatus:
		return healthy, Clean(result.Message)
	case result.Status == status.FailedStatus:
		return failed, Clean(result.Message)
	}
	// Quota and admission stop Pods from being made at all.
	if c := condition(object, "ReplicaFailure"); c.Status == corev1.ConditionTrue {
		return progressing, Clean(result.Message + ": " + c.Message)
	}
	// The old Pods of a rolling update are not terminating: they serve until the
	// new ones are ready.
	if count, found := strings.CutPrefix(result.Message, "Pending termination: "); found && kind == deploymentKind {
		return progressing, "Old Pods not yet replaced: " + count
	}
	return progressing, Clean(result.Message)
}

// withNumericGeneration mends an observedGeneration that is a string, as an Argo
// Rollout's is, and for which kstatus would never give a verdict.
func withNumericGeneration(object *unstructured.Unstructured) *unstructured.Unstructured {
	text, isText, _ := unstructured.NestedString(object.Object, "status", "observedGeneration")
	if !isText {
		return object
	}
	mended := object.DeepCopy()
	unstructured.RemoveNestedField(mended.Object, "status", "observedGeneration")
	if generation, err := strconv.ParseInt(text, 10, 64); err == nil {
		_ = unstructured.SetNestedField(mended.Object, generation, "status", "observedGeneration")
	}
	return mended
}

// outcome says whether a Job or Pod has run to its end.
func outcome(object *unstructured.Unstructured) (flotillav1.Health, string) {
	if object.GetKind() == podKind {
		switch phase := corev1.PodPhase(status.GetStringField(object.Object, ".status.phase", "")); phase {
		case corev1.PodSucceeded:
			return healthy, "Pod has succeeded"
		case corev1.PodFailed:
			return failed, "Pod has failed"
		default:
			return progressing, "Pod is " + string(phase)
		}
	}
	if condition(object, "Complete").Status == corev1.ConditionTrue {
		return healthy, "Job is complete"
	}
	if c := condition(object, "Failed"); c.Status == corev1.ConditionTrue {
		return failed, Clean(c.Reason + ": " + c.Message)
	}
	if isTrue(object, "spec", "suspend") {
		return progressing, "Job is suspended"
	}
	count := func(field string) int { return status.GetIntField(object.Object, ".status."+field, 0) }
	return progressing, fmt.Sprintf("Pods: %d active, %d succeeded, %d failed", count("active"), count("succeeded"), count("failed"))
}

func deletion(live metav1.Object) string {
	if finalizers := live.GetFinalizers(); len(finalizers) > 0 {
		return Clean("Being deleted, held by finalizers " + strings.Join(finalizers, ", "))
	}
	return "Being deleted"
}

func (a *Assessor) awaitsConsumer(ctx context.Context, claim *unstructured.Unstructured) bool {
	class := status.GetStringField(claim.Object, ".spec.storageClassName", "")
	if class == "" || status.GetStringField(claim.Object, ".spec.volumeName", "") != "" ||
		claim.GetAnnotations()["volume.kubernetes.io/selected-node"] != "" {
		return false
	}
	if late, known := a.lateClasses.Load(class); known {
		return late == true
	}
	classes := kube.Builtin("storage.k8s.io", "storageclasses", "StorageClass", false)
	body, err := a.Kube.Read(ctx, a.Kube.Request(http.MethodGet, classes, "", class))
	var fields struct {
		Mode string `json:"volumeBindingMode"`
	}
	if err != nil || json.Unmarshal(body, &fields) != nil {
		return false
	}
	late := fields.Mode == "WaitForFirstConsumer"
	a.lateClasses.Store(class, late)
	return late
}

// PodSelector returns the selector of a workload's Pods, or "" for another object.
func PodSelector(object *unstructured.Unstructured) string {
	var selector metav1.LabelSelector
	switch object.GroupVersionKind().GroupKind().String() {
	case deploymentKind, jobKind, "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps":
		fields, _, _ := unstructured.NestedMap(object.Object, "spec", "selector")
		if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil {
			return ""
		}
		parsed, err := metav1.LabelSelectorAsSelector(&selector)
		if err != nil {
			return ""
		}
		return parsed.String()
	case "ReplicationController":
		set, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector")
		return labels.SelectorFromSet(set).String()
	default:
		return ""
	}
}

// Statusless reports whether an object's metadata is all that Health needs.
func Statusless(kind schema.GroupKind) bool {
	return kind.Group == "rbac.authorization.k8s.io" ||
		kind.Group == "" && (kind.Kind == "ConfigMap" || kind.Kind == "Secret" || kind.Kind == "ServiceAccount")
}

func condition(object *unstructured.Unstructured, name string) status.BasicCondition {
	if parsed, err := status.GetObjectWithConditions(object.Object); err == nil {
		for _, c := range parsed.Status.Conditions {
			if c.Type == name {
				return c
			}
		}
	}
	return status.BasicCondition{}
}

func isTrue(object *unstructured.Unstructured, path ...string) bool {
	value, _, _ := unstructured.NestedBool(object.Object, path...)
	return value
}
