// Package trouble says what is wrong with Pods, from their status alone.
package trouble

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Trouble is what is wrong with a Pod.
type Trouble struct {
	Pod *corev1.Pod
	// weight is 0 if nothing is, and higher the more the reason tells.
	weight int
	Reason string
	// Container is set if it has output to show.
	Container string
}

const (
	slow = iota + 1
	unready
	evicted
	broken
)

// Worst returns the trouble that tells most. Its Pod is nil if none has any.
func Worst(pods []corev1.Pod) Trouble {
	var worst Trouble
	for i := range pods {
		t := troubleOf(&pods[i])
		// Of equals, the newest belongs to this rollout or to the last attempt.
		if t.weight > worst.weight || t.weight > 0 && t.weight == worst.weight && worst.Pod.CreationTimestamp.Before(&t.Pod.CreationTimestamp) {
			worst = t
		}
	}
	return worst
}

func troubleOf(pod *corev1.Pod) Trouble {
	if pod.Status.Phase == corev1.PodSucceeded {
		return Trouble{}
	}
	if pod.Status.Reason != "" {
		return Trouble{Pod: pod, weight: evicted, Reason: pod.Status.Reason + ": " + pod.Status.Message}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return Trouble{Pod: pod, weight: broken, Reason: c.Reason + ": " + c.Message}
		}
	}
	worst := Trouble{}
	for _, c := range Containers(pod) {
		if t := troubleOfContainer(pod, &c); t.weight > worst.weight {
			worst = t
		}
	}
	if worst.weight == 0 && pod.Status.Phase != corev1.PodRunning {
		return Trouble{Pod: pod, weight: slow, Reason: string(pod.Status.Phase)}
	}
	return worst
}

func troubleOfContainer(pod *corev1.Pod, c *corev1.ContainerStatus) Trouble {
	t := Trouble{Pod: pod, weight: broken}
	if HasRun(c) {
		t.Container = c.Name
	}
	switch waiting, ended := c.State.Waiting, c.State.Terminated; {
	case waiting != nil:
		t.Reason = strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
		if waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing" {
			t.weight = slow
		}
	case ended != nil && ended.ExitCode != 0:
		t.Reason = fmt.Sprintf("container %s exited with %s", c.Name, exit(ended))
	case ended != nil:
		return Trouble{}
	case pod.Spec.RestartPolicy != corev1.RestartPolicyAlways:
		t.weight, t.Reason = unready, fmt.Sprintf("container %s is still running", c.Name)
	case !c.Ready:
		t.weight, t.Reason = unready, fmt.Sprintf("container %s is running but not ready", c.Name)
	default:
		return Trouble{}
	}
	if last := c.LastTerminationState.Terminated; last != nil && c.State.Terminated == nil {
		t.Reason += "; it last exited with " + exit(last)
	}
	return t
}

func exit(ended *corev1.ContainerStateTerminated) string {
	return strings.TrimSuffix(fmt.Sprintf("code %d (%s): %s", ended.ExitCode, ended.Reason, ended.Message), ": ")
}

// Containers returns the status of each container of a Pod, init containers first.
func Containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// HasRun reports whether a container can have output.
func HasRun(c *corev1.ContainerStatus) bool {
	return c.State.Running != nil || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil
}
