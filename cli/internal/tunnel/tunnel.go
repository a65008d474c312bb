// Package tunnel reaches a server that has no address outside its cluster, by a
// port-forward through the Kubernetes API. Only a browser needs a local port.
package tunnel

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/flotilla-sh/flotilla/internal/bundled"
)

// Tunnel leads to the server that flotilla init put in a namespace.
type Tunnel struct {
	Config    *rest.Config
	Namespace string
}

// Dial connects to any ready Pod of the server, whatever the address.
func (t Tunnel) Dial(ctx context.Context, _ string) (net.Conn, error) {
	conn, err := t.dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("port-forward to namespace %s: %w", t.Namespace, err)
	}
	return conn, nil
}

func (t Tunnel) dial(ctx context.Context) (net.Conn, error) {
	core, err := corev1client.NewForConfig(t.Config)
	if err != nil {
		return nil, err
	}
	pods, err := core.Pods(t.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + bundled.Server + ",app.kubernetes.io/instance=" + bundled.Server})
	if err != nil {
		return nil, err
	}
	ready := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
	})
	if len(ready) == 0 {
		return nil, fmt.Errorf("no Pod of %s is ready: see flotilla doctor", bundled.Server)
	}
	session, err := t.upgrade(core.RESTClient().Post().Namespace(t.Namespace).Resource("pods").Name(ready[rand.N(len(ready))].Name).SubResource("portforward").URL())
	if err != nil {
		return nil, err
	}
	data, err := openStreams(session)
	if err != nil {
		_ = session.Close()
		return nil, err
	}
	// A pipe gives the stream the deadlines that TLS needs. Either end's closing
	// ends both copies.
	near, far := net.Pipe()
	relay := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from)
		_ = far.Close()
		_ = session.Close()
	}
	go relay(data, far)
	go relay(far, data)
	return near, nil
}

// upgrade prefers WebSockets, which pass more proxies than SPDY does.
func (t Tunnel) upgrade(target *url.URL) (httpstream.Connection, error) {
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(target, t.Config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(t.Config)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, target)
	session, _, err := portforward.NewFallbackDialerForStreaming(websocket, plain, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	return session, err
}

// openStreams returns the stream for data. The kubelet begins only once it also
// has one for errors, which must be read for the session to go on.
func openStreams(session httpstream.Connection) (httpstream.Stream, error) {
	open := func(kind string) (httpstream.Stream, error) {
		header := http.Header{}
		header.Set(corev1.StreamType, kind)
		header.Set(corev1.PortHeader, strconv.Itoa(bundled.Port))
		header.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(header)
	}
	faults, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	go func() { _, _ = io.Copy(io.Discard, faults) }()
	return open(corev1.StreamTypeData)
}
