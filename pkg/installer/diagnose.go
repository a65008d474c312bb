package installer

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/trouble"
)

// diagnose returns the rest of a workload's line, or "" if its Pods don't tell.
func (i *Installation) diagnose(ctx context.Context) string {
	pods, _ := i.pods(ctx)
	worst := trouble.Worst(slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }))
	if worst.Pod == nil {
		return ""
	}
	text := "; Pod " + worst.Pod.Name + ": " + strings.TrimSpace(worst.Reason)
	if strings.Contains(worst.Reason, "ImagePull") || strings.Contains(worst.Reason, "ErrImage") {
		return text + "; no image is published: build one with make images, push it or load it into the nodes, and name it with --image"
	}
	// A container that has ended has its last output in the reason already.
	if strings.HasSuffix(worst.Reason, "not ready") {
		options := &corev1.PodLogOptions{Container: worst.Container, TailLines: new(int64(1)), LimitBytes: new(int64(1000))}
		if line, err := i.kube.CoreV1().Pods(worst.Pod.Namespace).GetLogs(worst.Pod.Name, options).DoRaw(ctx); err == nil && len(line) > 0 {
			text += "\n  its last output: " + strings.TrimSpace(string(line))
		}
	}
	return text
}

func (i *Installation) pods(ctx context.Context) ([]corev1.Pod, error) {
	list, err := i.kube.CoreV1().Pods(i.release.GetNamespace()).List(ctx, metav1.ListOptions{LabelSelector: i.selector()})
	if err != nil {
		return nil, failure(err, "listing Pods")
	}
	return list.Items, nil
}

// diagnoseClaim returns the rest of an unbound claim's line. Most classes bind
// only once the Pod has a node, so that alone is no sign of a wrong one.
func (i *Installation) diagnoseClaim(ctx context.Context, name string) string {
	const others = "or use another driver (--storage secret)"
	claim, err := i.kube.CoreV1().PersistentVolumeClaims(i.release.GetNamespace()).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	class := claim.Spec.StorageClassName
	if class == nil || *class == "" {
		return "; the cluster has no default storage class: name one (--storage-class), " + others
	}
	if _, err := i.kube.StorageV1().StorageClasses().Get(ctx, *class, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return "; storage class " + *class + " does not exist: delete the claim and name another (--storage-class), " + others
	}
	return "; storage class " + *class + " has yet to give it a volume, for which its provisioner must be running"
}
