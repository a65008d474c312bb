// Package kube is the executor's connection to one API server: clients that
// share a connection and a rate limit, retries, discovery and watches.
//
// It avoids client-go's clientset, typed clients and discovery package, each of
// which links and registers every API group.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/flotilla-sh/flotilla/internal/version"
)

// Values of the Accept header that ask for metadata only. An aggregated API may
// answer with whole objects, which decode as metadata all the same.
const (
	AcceptMetadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	AcceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// Client talks to one API server. It is safe for concurrent use and runs
// nothing in the background. Its requests are made once: wrap them in Retry.
type Client struct {
	// REST sends and receives JSON. See Request.
	REST     rest.Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface

	core       rest.Interface
	parameters runtime.ParameterCodec
	http       *http.Client
	limiter    flowcontrol.RateLimiter
	log        hclog.Logger
	discovery  discoverer
	// lastOutage is when the API server was last out of reach.
	lastOutage atomic.Pointer[time.Time]
	username   atomic.Pointer[string]
}

// New returns a Client, without making a request. Unless config sets a rate,
// only the API server limits it.
func New(config *rest.Config, log hclog.Logger) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "flotilla/" + version.String()
	config.WarningHandlerWithContext = warningHandler{log}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return acting{next} })
	// The API server is near, and what is large is mostly compressed already: Helm's records.
	config.DisableCompression = true
	// It would cut watches and log streams short.
	config.Timeout = 0
	if config.RateLimiter == nil && config.QPS > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(config.QPS, cmp.Or(max(config.Burst, 0), int(config.QPS)+1))
	}
	// Otherwise each client would make a limiter of its own.
	config.QPS = -1

	c := &Client{limiter: config.RateLimiter, log: log, discovery: discoverer{turn: make(chan struct{}, 1)}}
	if err := c.connect(config); err != nil {
		return nil, fmt.Errorf("setting up the Kubernetes client: %w", err)
	}
	return c, nil
}

func (c *Client) connect(config *rest.Config) (err error) {
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return err
	}
	if c.Dynamic, err = dynamic.NewForConfigAndClient(config, c.http); err != nil {
		return err
	}
	if c.Metadata, err = metadata.NewForConfigAndClient(config, c.http); err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return err
	}
	c.parameters = runtime.NewParameterCodec(scheme)
	config.APIPath = "/api"
	config.ContentConfig = rest.ContentConfig{
		ContentType:          runtime.ContentTypeJSON,
		AcceptContentTypes:   runtime.ContentTypeJSON,
		GroupVersion:         &corev1.SchemeGroupVersion,
		NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
	}
	if c.REST, err = rest.RESTClientForConfigAndClient(config, c.http); err != nil {
		return err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	c.core, err = rest.RESTClientForConfigAndClient(config, c.http)
	return err
}

// Request starts a raw request on an object or, without a name, a collection.
// The namespace is ignored for a cluster-scoped resource. Call Error on the
// result before Raw: only Error decodes Kubernetes' account of a failure.
func (c *Client) Request(method string, resource Resource, namespace, name string) *rest.Request {
	request := c.REST.Verb(method)
	if resource.Group == "" {
		request.AbsPath("/api", resource.Version)
	} else {
		request.AbsPath("/apis", resource.Group, resource.Version)
	}
	request.NamespaceIfScoped(namespace, resource.Namespaced && namespace != "").Resource(resource.Resource)
	if name != "" {
		request.Name(name)
	}
	return request
}

// Secrets returns a typed client for a namespace's Secrets.
func (c *Client) Secrets(namespace string) *gentype.ClientWithList[*corev1.Secret, *corev1.SecretList] {
	return gentype.NewClientWithList("secrets", c.core, c.parameters, namespace, zero[corev1.Secret], zero[corev1.SecretList])
}

// PutSecret creates a Secret, or updates one that has a version. The answer
// leaves out the data, which may be a megabyte.
func (c *Client) PutSecret(ctx context.Context, secret *corev1.Secret) (*metav1.PartialObjectMetadata, error) {
	request := c.core.Post()
	if secret.ResourceVersion != "" {
		request = c.core.Put().Name(secret.Name)
	}
	result := request.Namespace(secret.Namespace).Resource("secrets").SetHeader("Accept", AcceptMetadata).Body(secret).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	answer, _ := result.Raw()
	written := &metav1.PartialObjectMetadata{}
	return written, json.Unmarshal(answer, written)
}

// ConfigMaps returns a typed client for a namespace's ConfigMaps.
func (c *Client) ConfigMaps(namespace string) *gentype.ClientWithList[*corev1.ConfigMap, *corev1.ConfigMapList] {
	return gentype.NewClientWithList("configmaps", c.core, c.parameters, namespace, zero[corev1.ConfigMap], zero[corev1.ConfigMapList])
}

// Pods returns a typed client for a namespace's Pods.
func (c *Client) Pods(namespace string) *gentype.ClientWithList[*corev1.Pod, *corev1.PodList] {
	return gentype.NewClientWithList("pods", c.core, c.parameters, namespace, zero[corev1.Pod], zero[corev1.PodList])
}

// Events returns a typed client for a namespace's Events.
func (c *Client) Events(namespace string) *gentype.ClientWithList[*corev1.Event, *corev1.EventList] {
	return gentype.NewClientWithList("events", c.core, c.parameters, namespace, zero[corev1.Event], zero[corev1.EventList])
}

// Namespaces returns a typed client for Namespaces.
func (c *Client) Namespaces() *gentype.ClientWithList[*corev1.Namespace, *corev1.NamespaceList] {
	return gentype.NewClientWithList("namespaces", c.core, c.parameters, "", zero[corev1.Namespace], zero[corev1.NamespaceList])
}

// PodLog starts a request for a container's log.
func (c *Client) PodLog(namespace, name string, options *corev1.PodLogOptions) *rest.Request {
	return c.REST.Get().Namespace(namespace).Resource("pods").Name(name).SubResource("log").VersionedParams(options, c.parameters)
}

func zero[T any]() *T { return new(T) }
