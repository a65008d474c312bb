package ready

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

// diagnose returns the rest of an object's line, which names its most troubled
// Pod, and lines with events and output. It asks once, and leaves out what it
// can't read.
func (w Waiter) diagnose(ctx context.Context, target Target, s state) string {
	events := w.warnings(ctx, target.Namespace, s.uid)
	options := metav1.ListOptions{LabelSelector: s.pods, Limit: kube.PageSize}
	if target.kind() == podKind {
		options.FieldSelector = byName(target.Name)
	} else if s.pods == "" {
		return events
	}
	pods, err := w.Kube.Pods(target.Namespace).List(ctx, options)
	if err != nil {
		return events + "\n  " + Clean(kube.Problem(err, "reading its Pods").Error())
	}
	var worst trouble
	for i := range pods.Items {
		t := troubleOf(&pods.Items[i])
		// Of equals, the newest belongs to this rollout or to the last attempt.
		if t.weight > worst.weight || t.weight > 0 && t.weight == worst.weight && worst.pod.CreationTimestamp.Before(&t.pod.CreationTimestamp) {
			worst = t
		}
	}
	switch {
	case worst.pod == nil:
		return events
	case target.kind() == podKind:
		return "; " + Clean(worst.reason) + events + w.lastLines(ctx, worst)
	default:
		return "; Pod " + worst.pod.Name + ": " + Clean(worst.reason) +
			events + w.warnings(ctx, target.Namespace, worst.pod.UID) + w.lastLines(ctx, worst)
	}
}

// trouble is what is wrong with a Pod.
type trouble struct {
	pod *corev1.Pod
	// weight is 0 if nothing is, and higher the more the reason tells.
	weight int
	reason string
	// container is set if it has output to show.
	container string
}

const (
	slow = iota + 1
	unready
	evicted
	broken
)

func troubleOf(pod *corev1.Pod) trouble {
	if pod.Status.Phase == corev1.PodSucceeded {
		return trouble{}
	}
	if pod.Status.Reason != "" {
		return trouble{pod: pod, weight: evicted, reason: pod.Status.Reason + ": " + pod.Status.Message}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return trouble{pod: pod, weight: broken, reason: c.Reason + ": " + c.Message}
		}
	}
	worst := trouble{}
	for _, c := range containersOf(pod) {
		if t := troubleOfContainer(pod, &c); t.weight > worst.weight {
			worst = t
		}
	}
	if worst.weight == 0 && pod.Status.Phase != corev1.PodRunning {
		return trouble{pod: pod, weight: slow, reason: string(pod.Status.Phase)}
	}
	return worst
}

func troubleOfContainer(pod *corev1.Pod, c *corev1.ContainerStatus) trouble {
	t := trouble{pod: pod, weight: broken}
	if hasRun(c) {
		t.container = c.Name
	}
	switch waiting, ended := c.State.Waiting, c.State.Terminated; {
	case waiting != nil:
		t.reason = strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
		if waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing" {
			t.weight = slow
		}
	case ended != nil && ended.ExitCode != 0:
		t.reason = fmt.Sprintf("container %s exited with %s", c.Name, exit(ended))
	case ended != nil:
		return trouble{}
	case pod.Spec.RestartPolicy != corev1.RestartPolicyAlways:
		t.weight, t.reason = unready, fmt.Sprintf("container %s is still running", c.Name)
	case !c.Ready:
		t.weight, t.reason = unready, fmt.Sprintf("container %s is running but not ready", c.Name)
	default:
		return trouble{}
	}
	if last := c.LastTerminationState.Terminated; last != nil && c.State.Terminated == nil {
		t.reason += "; it last exited with " + exit(last)
	}
	return t
}

func exit(ended *corev1.ContainerStateTerminated) string {
	return strings.TrimSuffix(fmt.Sprintf("code %d (%s): %s", ended.ExitCode, ended.Reason, ended.Message), ": ")
}

func containersOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func hasRun(c *corev1.ContainerStatus) bool {
	return c.State.Running != nil || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil
}

// warnings returns a line for each of an object's latest warning events.
func (w Waiter) warnings(ctx context.Context, namespace string, uid types.UID) string {
	// Events of cluster-scoped objects are kept in the default namespace.
	list, err := w.Kube.Events(cmp.Or(namespace, metav1.NamespaceDefault)).List(ctx, metav1.ListOptions{
		FieldSelector: fields.Set{"involvedObject.uid": string(uid), "type": corev1.EventTypeWarning}.String(),
		Limit:         kube.PageSize,
	})
	if err != nil {
		return ""
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Event) int { return lastSeen(&a).Compare(lastSeen(&b)) })
	var lines strings.Builder
	for _, event := range list.Items[max(0, len(list.Items)-shownEvents):] {
		lines.WriteString("\n  event: " + Clean(event.Reason+": "+event.Message))
	}
	return lines.String()
}

func lastSeen(event *corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
}

// lastLines returns the end of a troubled container's output. For one that is
// waiting to restart, the kubelet gives that of its last run.
func (w Waiter) lastLines(ctx context.Context, t trouble) string {
	if t.container == "" {
		return ""
	}
	output, err := w.Kube.PodLog(t.pod.Namespace, t.pod.Name, &corev1.PodLogOptions{
		Container: t.container, TailLines: new(int64(shownLogLines)), LimitBytes: new(int64(256 << 10)),
	}).DoRaw(ctx)
	if err != nil || len(output) == 0 {
		return ""
	}
	lines := slices.Collect(strings.Lines(string(output)))
	text := "\n  last output of container " + t.container + ":"
	for _, line := range lines[max(0, len(lines)-shownLogLines):] {
		text += "\n    " + Clean(line)
	}
	return text
}
