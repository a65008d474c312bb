package podrunner

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/e2e/internal/wire"
)

// carry relays a Service's ports from its ClusterIP for as long as it exists.
func (r *Runner) carry(ctx context.Context, service *corev1.Service) {
	for _, port := range service.Spec.Ports {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(int(port.Port))))
		if err != nil {
			continue // Whoever dials it says so.
		}
		defer listener.Close()
		r.work.Go(func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				r.work.Go(func() { wire.Splice(ctx, conn, r.backend(service, port)) })
			}
		})
	}
	for pause(ctx) {
		if live, err := r.services.Services(service.Namespace).Get(service.Name); err != nil || live.UID != service.UID {
			return
		}
	}
}

// backend returns the address of a ready Pod, or "".
func (r *Runner) backend(service *corev1.Service, port corev1.ServicePort) string {
	pods, _ := r.pods.Pods(service.Namespace).List(labels.SelectorFromSet(service.Spec.Selector))
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready {
			return endpoint(pod.Status.PodIP, pod, port.TargetPort)
		}
	}
	return ""
}

// balance leaves a write that fails to the next tick.
func (r *Runner) balance(ctx context.Context, service *corev1.Service) {
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
		service = service.DeepCopy()
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: service.Spec.ClusterIP}}
		_, _ = r.cluster.Client.CoreV1().Services(service.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
	}
}

// serveNames returns the address of a proxy that connects NAME.NAMESPACE.svc to
// its Service, and nothing else. So no Pod asks the machine's resolver.
func (r *Runner) serveNames(ctx context.Context) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		host, port, _ := net.SplitHostPort(request.Host)
		name, namespace, _ := strings.Cut(strings.TrimSuffix(host, ".svc"), ".")
		service, err := r.services.Services(namespace).Get(name)
		if err != nil || request.Method != http.MethodConnect {
			http.Error(w, "no such host", http.StatusBadGateway)
			return
		}
		wire.Tunnel(ctx, w, net.JoinHostPort(service.Spec.ClusterIP, port))
	}))
	r.work.Go(func() { <-ctx.Done(); server.Close() })
	return server.Listener.Addr().String()
}
