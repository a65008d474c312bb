package ready

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/internal/trouble"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

const (
	// logLimit bounds the output sent of one run of a container.
	logLimit = 4 << 20
	// logChunk is the length at which a line is broken, and about that of an event.
	logChunk = 32 << 10
	logTime  = 30 * time.Second
	// drainTime is how long a stream has to end by itself, once its hook has.
	drainTime = 500 * time.Millisecond
)

// run is one run of a container.
type run struct {
	pod       types.UID
	container string
	restarts  int32
}

// transcript is how much of a run's output has been sent.
type transcript struct {
	sent     int64
	complete bool
}

// Logs sends the output so far of a Pod, or of a Job's Pods. What it can't read
// becomes a warning event.
func (w Waiter) Logs(ctx context.Context, target Target) {
	if target.runs() {
		w.serial().catchUp(ctx, target, nil)
	}
}

// follow streams each container's output from when it starts. The function that
// it returns stops that, and sends whatever the streams missed.
func (w Waiter) follow(ctx context.Context, target Target) (finish func()) {
	watching, stopWatching := context.WithCancel(ctx)
	streaming, stopStreaming := context.WithCancel(ctx)
	transcripts := map[run]*transcript{}
	var tasks sync.WaitGroup
	tasks.Go(func() {
		selection, err := w.podsOf(watching, target)
		if err != nil {
			return
		}
		// catchUp makes up for a failure here, or reports its cause.
		_ = w.Kube.Watch(watching, selection, func(change kube.Change, live metav1.Object) {
			object, ok := live.(*unstructured.Unstructured)
			pod := &corev1.Pod{}
			if !ok || change != kube.Present || runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, pod) != nil {
				return
			}
			for _, r := range runsOf(target, pod) {
				if transcripts[r] == nil {
					t := &transcript{}
					transcripts[r] = t
					tasks.Go(func() { _ = w.stream(streaming, pod, r.container, t, true) })
				}
			}
		})
	})
	return func() {
		stopWatching()
		drained := time.AfterFunc(drainTime, stopStreaming)
		tasks.Wait()
		drained.Stop()
		stopStreaming()
		w.catchUp(ctx, target, transcripts)
	}
}

// catchUp sends the output that the transcripts lack, a container at a time.
func (w Waiter) catchUp(parent context.Context, target Target, transcripts map[run]*transcript) {
	ctx, cancel := context.WithTimeout(parent, logTime)
	defer cancel()
	warn := func(err error, what string) {
		if err != nil && parent.Err() == nil && (!apierrors.IsNotFound(err) || len(transcripts) == 0) {
			w.warn("%v", kube.Problem(err, "reading the output of %s", what))
		}
	}
	selection, err := w.podsOf(ctx, target)
	if err != nil {
		warn(err, target.id().String())
		return
	}
	pods, err := kube.Fetch(ctx, w.Kube, func(ctx context.Context) (*corev1.PodList, error) {
		return w.Kube.Pods(target.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selection.Labels, FieldSelector: selection.Fields})
	})
	if err != nil {
		warn(err, target.id().String())
		return
	}
	slices.SortStableFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for i := range pods.Items {
		pod := &pods.Items[i]
		for _, r := range runsOf(target, pod) {
			if t := cmp.Or(transcripts[r], &transcript{}); !t.complete {
				warn(w.stream(ctx, pod, r.container, t, false), "container "+r.container+" of Pod "+pod.Name)
			}
		}
	}
}

func (w Waiter) podsOf(ctx context.Context, target Target) (kube.Selection, error) {
	selection := kube.Selection{Resource: kube.Builtin("", "pods", podKind, true), Namespace: target.Namespace}
	if target.kind() == podKind {
		selection.Fields = byName(target.Name)
		return selection, nil
	}
	job, err := kube.Fetch(ctx, w.Kube, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return w.Kube.Dynamic.Resource(target.Resource.GroupVersionResource).Namespace(target.Namespace).Get(ctx, target.Name, metav1.GetOptions{})
	})
	if err == nil {
		selection.Labels = PodSelector(job)
	}
	return selection, err
}

// runsOf returns the containers of a Pod that have output, if it is the target's.
func runsOf(target Target, pod *corev1.Pod) []run {
	if target.UID != "" && pod.UID != target.UID && !metav1.IsControlledBy(pod, &metav1.ObjectMeta{UID: target.UID}) {
		return nil
	}
	var runs []run
	for _, c := range trouble.Containers(pod) {
		if trouble.HasRun(&c) {
			runs = append(runs, run{pod.UID, c.Name, c.RestartCount})
		}
	}
	return runs
}

// stream sends a container's output from where the transcript ends.
func (w Waiter) stream(ctx context.Context, pod *corev1.Pod, container string, t *transcript, follow bool) error {
	return w.Kube.Retry(ctx, func(ctx context.Context) error {
		output, err := w.Kube.PodLog(pod.Namespace, pod.Name, &corev1.PodLogOptions{Container: container, Follow: follow}).Stream(ctx)
		if err != nil {
			return err
		}
		defer output.Close()
		if _, err := io.CopyN(io.Discard, output, t.sent); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		err = t.relay(output, func(text string) {
			w.Events(&flotillav1.Event{Detail: &flotillav1.Event_Log{Log: &flotillav1.Log{Pod: pod.Name, Container: container, Text: text}}})
		})
		if t.sent >= logLimit {
			w.warn("the output of container %s of Pod %s is cut at the limit of %d MiB", container, pod.Name, logLimit>>20)
		}
		return err
	})
}

// relay sends whole lines as they arrive, up to the limit. A line that an error
// cut short is left for the next attempt.
func (t *transcript) relay(output io.Reader, send func(string)) error {
	reader := bufio.NewReaderSize(output, logChunk)
	var batch []byte
	for !t.complete {
		line, err := reader.ReadSlice('\n')
		broke := err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull)
		if len(line) > 0 && !broke {
			t.sent += int64(len(line))
			if batch = append(batch, line...); err != nil {
				batch = append(batch, '\n')
			}
		}
		t.complete = errors.Is(err, io.EOF) || t.sent >= logLimit
		buffered, _ := reader.Peek(reader.Buffered())
		if len(batch) > 0 && (t.complete || len(batch) >= logChunk || !slices.Contains(buffered, '\n')) {
			send(strings.ToValidUTF8(string(batch), "\uFFFD"))
			batch = batch[:0]
		}
		if broke {
			return err
		}
	}
	return nil
}
