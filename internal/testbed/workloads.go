package testbed

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations that steer a simulated Pod; see the package comment.
const (
	OutcomeAnnotation = "testbed.flotilla.sh/outcome"
	DelayAnnotation   = "testbed.flotilla.sh/delay"
)

// The values of OutcomeAnnotation.
const (
	OutcomeFail      = "fail"
	OutcomeHang      = "hang"
	OutcomeImagePull = "image-pull"
)

// PodLog is the log of every simulated container.
const PodLog = "simulated container: starting\nsimulated container: last line\n"

const nodeName = "simulated"

//go:embed stages.yaml
var stages string

func (c *Cluster) startWorkloads(ctx context.Context, options Options) error {
	shared := []string{
		"--kubeconfig=" + c.path(systemKubeconfig),
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000",
	}
	// Without the node lifecycle controller nothing needs heartbeats, and a
	// paused machine evicts nothing.
	controllers := []string{
		"clusterrole-aggregation", "cronjob", "daemonset", "deployment", "disruption", "garbage-collector", "job",
		"namespace", "persistentvolume-binder", "persistentvolume-protection", "persistentvolumeclaim-protection",
		"replicaset", "replicationcontroller", "serviceaccount", "statefulset", "ttl-after-finished",
	}
	manager, err := c.run("kube-controller-manager", nil,
		append(shared, "--controllers="+strings.Join(controllers, "-controller,")+"-controller")...)
	if err != nil {
		return err
	}
	scheduler, err := c.run("kube-scheduler", nil, shared...)
	if err != nil || options.NoKubelet {
		return err
	}
	kubelet := FreeAddr()
	if err := c.createNodeAndStorage(ctx, kubelet); err != nil {
		return err
	}
	kwok, err := c.startKwok(kubelet)
	if err != nil {
		return err
	}
	return c.runFirstPod(ctx, manager, scheduler, kwok)
}

func (c *Cluster) startKwok(addr string) (*Process, error) {
	var log strings.Builder
	for line := range strings.Lines(PodLog) {
		// The format in which container runtimes store logs.
		fmt.Fprintf(&log, "%s stdout F %s", time.Now().UTC().Format(time.RFC3339Nano), line)
	}
	config := fmt.Sprintf(`%s---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ClusterLogs
metadata: {name: all}
spec:
  logs: [{logsFile: %[2]q, previousLogsFile: %[2]q}]
`, stages, c.path("container.log"))
	if err := errors.Join(c.write("container.log", log.String()), c.write("kwok.yaml", config)); err != nil {
		return nil, err
	}
	// The variable keeps a user's own ~/.kwok out.
	return c.run("kwok", []string{"KWOK_WORKDIR=" + c.path("kwok")},
		"--kubeconfig="+c.path(systemKubeconfig), "--config="+c.path("kwok.yaml"),
		"--manage-all-nodes", "--node-lease-duration-seconds=0",
		"--node-ip=127.0.0.1", "--cidr=127.128.0.1/16", "--server-address="+addr,
	)
}

func (c *Cluster) createNodeAndStorage(ctx context.Context, kubelet string) error {
	host, portText, _ := net.SplitHostPort(kubelet)
	port, err := strconv.ParseInt(portText, 10, 32)
	if err != nil {
		return err
	}
	room := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("10k"),
		corev1.ResourceMemory:           resource.MustParse("100Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Ti"),
		corev1.ResourcePods:             resource.MustParse("50k"),
	}
	_, nodeErr := c.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName, Labels: map[string]string{
			corev1.LabelHostname: nodeName, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		}},
		Status: corev1.NodeStatus{
			Capacity:        room,
			Allocatable:     room,
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: host}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(port)}},
		},
	}, metav1.CreateOptions{})
	_, classErr := c.Client.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "simulated",
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:          "testbed.flotilla.sh/simulated",
		AllowVolumeExpansion: new(true),
	}, metav1.CreateOptions{})
	return errors.Join(nodeErr, classErr)
}

// runFirstPod proves each process by the step it takes in a Pod's life.
func (c *Cluster) runFirstPod(ctx context.Context, manager, scheduler, kwok *Process) error {
	pods := c.Client.CoreV1().Pods(metav1.NamespaceSystem)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "first"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "first", Image: "first"}}},
	}
	reached := func(state string, is func(*corev1.Pod) bool) func(context.Context) error {
		return func(ctx context.Context) error {
			live, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
			if err == nil && !is(live) {
				return fmt.Errorf("the first Pod is not %s", state)
			}
			return err
		}
	}
	// Admission refuses the Pod until its service account has been made.
	if err := manager.Await(ctx, func(ctx context.Context) error {
		_, err := pods.Create(ctx, pod, metav1.CreateOptions{})
		return err
	}); err != nil {
		return err
	}
	if err := scheduler.Await(ctx, reached("scheduled", func(p *corev1.Pod) bool { return p.Spec.NodeName != "" })); err != nil {
		return err
	}
	if err := kwok.Await(ctx, reached("running", func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning })); err != nil {
		return err
	}
	return pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
}
