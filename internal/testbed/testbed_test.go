package testbed_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func TestMissingToolSaysWhatToDo(t *testing.T) {
	t.Setenv("TESTBED_TOOLS", t.TempDir())
	if _, err := testbed.Start(t.Context(), testbed.Options{}); err == nil || !strings.Contains(err.Error(), "run make tools") {
		t.Fatalf("got %v", err)
	}
}

func TestCluster(t *testing.T) {
	cluster := must(testbed.Start(t.Context(), testbed.Options{Workloads: true, Audit: true}))(t)
	t.Cleanup(cluster.Stop)
	t.Run("pods", func(t *testing.T) { testPods(t, cluster.Client) })
	t.Run("controllers", func(t *testing.T) { testControllers(t, cluster.Client) })
	t.Run("audit and restart", func(t *testing.T) { testAuditAndRestart(t, cluster) })
}

func testPods(t *testing.T, client kubernetes.Interface) {
	pods := client.CoreV1().Pods("default")
	for _, test := range []struct {
		outcome        string
		policy         corev1.RestartPolicy
		want, released string
	}{
		{"", corev1.RestartPolicyAlways, "Running ready", ""},
		{"", corev1.RestartPolicyNever, "Succeeded Completed", ""},
		{"", corev1.RestartPolicyOnFailure, "Succeeded Completed", ""},
		{testbed.OutcomeFail, corev1.RestartPolicyNever, "Failed Error", ""},
		{testbed.OutcomeFail, corev1.RestartPolicyAlways, "Running CrashLoopBackOff", "Running ready"},
		{testbed.OutcomeHang, corev1.RestartPolicyNever, "Running", "Succeeded Completed"},
		{testbed.OutcomeImagePull, corev1.RestartPolicyAlways, "Pending ImagePullBackOff", "Running ready"},
	} {
		t.Run(test.outcome+string(test.policy), func(t *testing.T) {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "pod-"}, Spec: podSpec(test.policy)}
			if test.outcome != "" {
				pod.Annotations = map[string]string{testbed.OutcomeAnnotation: test.outcome, testbed.DelayAnnotation: "10ms"}
			}
			name := must(pods.Create(t.Context(), pod, metav1.CreateOptions{}))(t).Name
			state := func() string { return podState(must(pods.Get(t.Context(), name, metav1.GetOptions{}))(t)) }
			eventually(t, test.want, state)
			if test.released != "" {
				release := []byte(`{"metadata":{"annotations":null}}`)
				must(pods.Patch(t.Context(), name, types.MergePatchType, release, metav1.PatchOptions{}))(t)
				eventually(t, test.released, state)
			}
			if log := must(pods.GetLogs(name, &corev1.PodLogOptions{}).DoRaw(t.Context()))(t); string(log) != testbed.PodLog {
				t.Errorf("log is %q", log)
			}
		})
	}
}

func testControllers(t *testing.T, client kubernetes.Interface) {
	ctx, meta := t.Context(), metav1.ObjectMeta{Name: "thing"}
	jobs, claims, services := client.BatchV1().Jobs("default"), client.CoreV1().PersistentVolumeClaims("default"), client.CoreV1().Services("default")
	must(jobs.Create(ctx, &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
		Template: corev1.PodTemplateSpec{Spec: podSpec(corev1.RestartPolicyNever)},
	}}, metav1.CreateOptions{}))(t)
	must(claims.Create(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}, metav1.CreateOptions{}))(t)
	must(services.Create(ctx, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}},
	}}, metav1.CreateOptions{}))(t)

	eventually(t, "1 succeeded, Bound, 1 address", func() string {
		return fmt.Sprintf("%d succeeded, %s, %d address",
			must(jobs.Get(ctx, meta.Name, metav1.GetOptions{}))(t).Status.Succeeded,
			must(claims.Get(ctx, meta.Name, metav1.GetOptions{}))(t).Status.Phase,
			len(must(services.Get(ctx, meta.Name, metav1.GetOptions{}))(t).Status.LoadBalancer.Ingress))
	})
}

func testAuditAndRestart(t *testing.T, cluster *testbed.Cluster) {
	config := rest.CopyConfig(cluster.Config)
	config.UserAgent = "counted/1"
	configMaps := must(kubernetes.NewForConfig(config))(t).CoreV1().ConfigMaps("default")
	must(configMaps.List(t.Context(), metav1.ListOptions{}))(t)

	mark := must(cluster.Mark())(t)
	must(configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kept"}}, metav1.CreateOptions{}))(t)
	if err := cluster.RestartAPIServer(t.Context()); err != nil {
		t.Fatal(err)
	}
	must(configMaps.Get(t.Context(), "kept", metav1.GetOptions{}))(t)
	if got := must(cluster.Requests(mark, "counted"))(t); len(got) != 2 || !got[0].Writes() || got[1].Writes() {
		t.Errorf("want a write and a read, got %v", got)
	}
}

func podSpec(policy corev1.RestartPolicy) corev1.PodSpec {
	return corev1.PodSpec{
		RestartPolicy:  policy,
		InitContainers: []corev1.Container{{Name: "init", Image: "init:1"}},
		Containers:     []corev1.Container{{Name: "main", Image: "main:1"}},
	}
}

func podState(pod *corev1.Pod) string {
	state := string(pod.Status.Phase)
	for _, container := range pod.Status.ContainerStatuses {
		switch {
		case container.Ready:
			state += " ready"
		case container.State.Waiting != nil:
			state += " " + container.State.Waiting.Reason
		case container.State.Terminated != nil:
			state += " " + container.State.Terminated.Reason
		}
	}
	return state
}

func eventually(t *testing.T, want string, get func() string) {
	t.Helper()
	var got string
	if wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		got = get()
		return got == want, nil
	}) != nil {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
