package ready

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/internal/trouble"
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
	worst := trouble.Worst(pods.Items)
	switch {
	case worst.Pod == nil:
		return events
	case target.kind() == podKind:
		return "; " + Clean(worst.Reason) + events + w.lastLines(ctx, worst)
	default:
		return "; Pod " + worst.Pod.Name + ": " + Clean(worst.Reason) +
			events + w.warnings(ctx, target.Namespace, worst.Pod.UID) + w.lastLines(ctx, worst)
	}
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
func (w Waiter) lastLines(ctx context.Context, t trouble.Trouble) string {
	if t.Container == "" {
		return ""
	}
	output, err := w.Kube.PodLog(t.Pod.Namespace, t.Pod.Name, &corev1.PodLogOptions{
		Container: t.Container, TailLines: new(int64(shownLogLines)), LimitBytes: new(int64(256 << 10)),
	}).DoRaw(ctx)
	if err != nil || len(output) == 0 {
		return ""
	}
	lines := slices.Collect(strings.Lines(string(output)))
	text := "\n  last output of container " + t.Container + ":"
	for _, line := range lines[max(0, len(lines)-shownLogLines):] {
		text += "\n    " + Clean(line)
	}
	return text
}
