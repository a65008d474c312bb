// Package podrunner simulates a node. It runs Flotilla's built programs as
// processes from their real Pod specs, against a real API server, and no
// container runtime is involved.
//
// A process gets its container's arguments, variables and mounted files, and a
// token bound to its Pod. Its readiness comes from its real probe. Without
// namespaces of the kernel, four things are translated:
//
//   - A path under a mount is moved under a folder of the Pod's.
//   - A flag's value ":PORT" gets the Pod's own loopback address.
//   - KUBECONFIG leads to the mounted token and authority, whose usual path
//     can't be provided.
//   - HTTPS_PROXY names a proxy that stands in for the cluster's DNS.
//
// The user, the read-only root and the resource limits are not enforced. An
// image is a name for a program, and any other fails to be pulled. Claims of the
// default class are folders, and a Service's ports are relayed from its
// ClusterIP, which is also its load balancer's address.
package podrunner

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	corev1listers "k8s.io/client-go/listers/core/v1"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const (
	nodeName = "simulated"
	tick     = 100 * time.Millisecond
)

// Runner is the one node of a control plane that has testbed.Options.NoKubelet.
type Runner struct {
	cluster *testbed.Cluster
	dir     string
	images  map[string]string
	proxy   string

	pods     corev1listers.PodLister
	services corev1listers.ServiceLister
	claims   corev1listers.PersistentVolumeClaimLister

	// seen has the Pods and Services that have been started.
	seen map[types.UID]bool
	work sync.WaitGroup
	stop func()
}

// Start adds the node. Volumes and logs go in dir, and images maps each image
// that can be pulled to the path of its program.
func Start(ctx context.Context, cluster *testbed.Cluster, dir string, images map[string]string) (*Runner, error) {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	factory := informers.NewSharedInformerFactory(cluster.Client, 0)
	core := factory.Core().V1()
	r := &Runner{
		cluster: cluster, dir: dir, images: images, seen: map[types.UID]bool{},
		pods: core.Pods().Lister(), services: core.Services().Lister(), claims: core.PersistentVolumeClaims().Lister(),
		stop: func() { cancel(); factory.Shutdown() },
	}
	factory.Start(running.Done())
	r.proxy = r.serveNames(running)
	if err := errors.Join(r.register(ctx, r.serveKubelet(running)), r.addStorageClass(ctx)); err != nil {
		r.Stop()
		return nil, err
	}
	r.work.Go(func() {
		for pause(running) {
			r.look(running)
		}
	})
	return r, nil
}

// Stop kills every process, and waits for that.
func (r *Runner) Stop() {
	r.stop()
	r.work.Wait()
}

func (r *Runner) register(ctx context.Context, kubelet *net.TCPAddr) error {
	room := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1k"), corev1.ResourceMemory: resource.MustParse("1Ti"), corev1.ResourcePods: resource.MustParse("1k")}
	_, err := r.cluster.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName, Labels: map[string]string{corev1.LabelHostname: nodeName, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Conditions:      []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: kubelet.IP.String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubelet.Port)}},
		},
	}, metav1.CreateOptions{})
	return err
}

// look takes up what is new. A lister fails only for a malformed selector.
func (r *Runner) look(ctx context.Context) {
	pods, _ := r.pods.List(labels.Everything())
	for _, pod := range pods {
		if pod.Spec.NodeName == nodeName && !r.seen[pod.UID] {
			r.seen[pod.UID] = true
			r.work.Go(func() { r.run(ctx, pod) })
		}
	}
	services, _ := r.services.List(labels.Everything())
	for _, service := range services {
		if len(service.Spec.Selector) > 0 && !r.seen[service.UID] {
			r.seen[service.UID] = true
			r.work.Go(func() { r.carry(ctx, service) })
		}
		r.balance(ctx, service)
	}
	claims, _ := r.claims.List(labels.Everything())
	for _, claim := range claims {
		r.provision(ctx, claim)
	}
}

// newAddress is random, as test runs on one machine share loopback.
func newAddress() string {
	return fmt.Sprintf("127.%d.%d.%d", 130+rand.N(120), rand.N(256), 1+rand.N(254))
}

// pause reports whether ctx has lasted another tick.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(tick):
		return true
	}
}
