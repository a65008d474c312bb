package podrunner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const (
	restartDelay = time.Second
	// probePause is between the probes of a Pod that is ready. Any other is probed at each tick.
	probePause = time.Second
)

// sandbox is a Pod of one container, on the node.
type sandbox struct {
	*Runner
	pod       *corev1.Pod
	container corev1.Container
	address   string

	process   *testbed.Process
	restartAt time.Time
	probedAt  time.Time
	status    corev1.ContainerStatus
	reported  *corev1.ContainerStatus
}

// run is a Pod's life.
func (r *Runner) run(ctx context.Context, pod *corev1.Pod) {
	s := &sandbox{Runner: r, pod: pod, container: pod.Spec.Containers[0], address: newAddress()}
	s.status = corev1.ContainerStatus{Name: s.container.Name, Image: s.container.Image}
	defer func() { s.process.Kill() }()
	for pause(ctx) {
		live, err := r.pods.Pods(pod.Namespace).Get(pod.Name)
		if err != nil || live.UID != pod.UID {
			return
		}
		if live.DeletionTimestamp != nil {
			s.terminate(ctx, live.DeletionTimestamp.Time)
			return
		}
		s.step(ctx)
		s.report(ctx, live)
	}
}

func (s *sandbox) step(ctx context.Context) {
	wait := func(reason, message string) {
		s.process, s.restartAt = nil, time.Now().Add(restartDelay)
		s.status.Ready, s.status.State = false, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	}
	switch {
	case s.images[s.container.Image] == "":
		wait("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", s.container.Image))
	case s.process == nil && time.Now().After(s.restartAt):
		command, err := s.command(ctx)
		if err == nil {
			s.process, err = command.Start()
		}
		if err != nil {
			wait("CreateContainerConfigError", err.Error())
			return
		}
		s.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	case s.process != nil:
		if ended := s.ended(ctx); ended != nil {
			s.status.LastTerminationState.Terminated = ended
			s.status.RestartCount++
			wait("CrashLoopBackOff", "back-off restarting failed container")
			return
		}
		if !s.status.Ready || time.Since(s.probedAt) > probePause {
			s.status.Ready, s.probedAt = s.passes(ctx, s.container.ReadinessProbe) && s.passes(ctx, s.container.LivenessProbe), time.Now()
		}
	}
}

// ended returns nil while the process runs.
func (s *sandbox) ended(ctx context.Context) *corev1.ContainerStateTerminated {
	ctx, cancel := context.WithTimeout(ctx, tick)
	defer cancel()
	err := s.process.Wait(ctx)
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return &corev1.ContainerStateTerminated{Reason: "Completed"}
	case !failed:
		return nil
	}
	ended := &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: int32(exit.ExitCode())}
	if s.container.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
		ended.Message = s.lastLines(s.pod, 3)
	}
	return ended
}

func (s *sandbox) passes(ctx context.Context, probe *corev1.Probe) bool {
	if probe == nil {
		return true
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+endpoint(s.address, s.pod, probe.HTTPGet.Port)+probe.HTTPGet.Path, nil)
	if err != nil {
		return false
	}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// report leaves a write that fails to the next tick.
func (s *sandbox) report(ctx context.Context, live *corev1.Pod) {
	if equality.Semantic.DeepEqual(s.reported, &s.status) {
		return
	}
	pod, ready := live.DeepCopy(), corev1.ConditionFalse
	if s.status.Ready {
		ready = corev1.ConditionTrue
	}
	if s.process != nil {
		pod.Status.Phase = corev1.PodRunning
	}
	pod.Status.PodIP, pod.Status.PodIPs = s.address, []corev1.PodIP{{IP: s.address}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{s.status}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()}}
	if _, err := s.cluster.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{}); err == nil {
		s.reported = s.status.DeepCopy()
	}
}

func (s *sandbox) terminate(ctx context.Context, deadline time.Time) {
	if s.process != nil {
		grace, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		_ = s.process.Signal(syscall.SIGTERM)
		_ = s.process.Wait(grace)
		s.process.Kill()
	}
	_ = s.cluster.Client.CoreV1().Pods(s.pod.Namespace).Delete(ctx, s.pod.Name, *metav1.NewDeleteOptions(0))
}

// endpoint returns where a Pod with an address has a port, given by name or number.
func endpoint(address string, pod *corev1.Pod, port intstr.IntOrString) string {
	for _, named := range pod.Spec.Containers[0].Ports {
		if port.Type == intstr.String && named.Name == port.StrVal {
			return net.JoinHostPort(address, strconv.Itoa(int(named.ContainerPort)))
		}
	}
	return net.JoinHostPort(address, port.String())
}

func (r *Runner) folder(pod *corev1.Pod) string {
	return filepath.Join(r.dir, "pods", pod.Namespace+"_"+pod.Name)
}

func (r *Runner) lastLines(pod *corev1.Pod, count int) string {
	text, _ := os.ReadFile(filepath.Join(r.folder(pod), "log")) // One that has not run has none.
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
