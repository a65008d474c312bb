package podrunner

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/flotilla-sh/flotilla/e2e/internal/wire"
)

// serveKubelet answers the API server's calls for logs and port-forwards.
func (r *Runner) serveKubelet(ctx context.Context) *net.TCPAddr {
	routes := http.NewServeMux()
	route := func(pattern string, serve func(http.ResponseWriter, *http.Request, *corev1.Pod)) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			pod, err := r.pods.Pods(request.PathValue("namespace")).Get(request.PathValue("pod"))
			if err != nil {
				http.Error(w, err.Error(), http.StatusNotFound)
				return
			}
			serve(w, request, pod)
		})
	}
	route("/containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, request *http.Request, pod *corev1.Pod) {
		count, err := strconv.Atoi(request.FormValue("tailLines"))
		if err != nil {
			count = 1 << 30
		}
		fmt.Fprintln(w, r.lastLines(pod, count))
	})
	route("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, request *http.Request, pod *corev1.Pod) { forward(ctx, w, request, pod) })
	server := httptest.NewTLSServer(routes)
	r.work.Go(func() { <-ctx.Done(); server.Close() })
	return server.Listener.Addr().(*net.TCPAddr)
}

func forward(ctx context.Context, w http.ResponseWriter, request *http.Request, pod *corev1.Pod) {
	if _, err := httpstream.Handshake(request, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
		return
	}
	session := spdy.NewResponseUpgrader().UpgradeResponse(w, request, func(stream httpstream.Stream, replied <-chan struct{}) error {
		if header := stream.Headers(); header.Get(corev1.StreamType) == corev1.StreamTypeData {
			go func() {
				<-replied
				wire.Splice(ctx, stream, net.JoinHostPort(pod.Status.PodIP, header.Get(corev1.PortHeader)))
			}()
		}
		return nil
	})
	if session == nil {
		return
	}
	defer session.Close()
	select {
	case <-session.CloseChan():
	case <-ctx.Done():
	}
}
