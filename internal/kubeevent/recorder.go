// Package kubeevent tells of commands by Kubernetes Events in their releases'
// namespaces. It writes in the background, and drops what it can't write.
package kubeevent

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/internal/version"
)

const (
	backlog        = 1024
	requestTimeout = 5 * time.Second
	// closePatience is how long the last Events can delay a daemon's end.
	closePatience = 2 * time.Second
)

// Recorder writes Events to one cluster, in order.
type Recorder struct {
	client  rest.Interface
	log     hclog.Logger
	results *prometheus.CounterVec
	queue   chan func()
	// forbidden is done once a missing permission has been logged.
	forbidden sync.Once

	alive   context.Context
	stop    context.CancelFunc
	working sync.WaitGroup
}

// Start returns a Recorder, which the caller must close.
func Start(config *rest.Config, metrics prometheus.Registerer, log hclog.Logger) (*Recorder, error) {
	config = dynamic.ConfigFor(config)
	// A rate of its own keeps Events from using up that of releases.
	config.QPS, config.Burst, config.RateLimiter = 50, 200, nil
	config.UserAgent, config.Timeout, config.WarningHandlerWithContext = "flotilla-events/"+version.String(), requestTimeout, rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	r := &Recorder{client: client, log: log, queue: make(chan func(), backlog), results: promauto.With(metrics).NewCounterVec(
		prometheus.CounterOpts{Name: "flotilla_kubernetes_events_total", Help: "Kubernetes Events, by what became of them."}, []string{"result"})}
	for _, result := range []string{"written", "failed", "dropped"} {
		r.results.WithLabelValues(result)
	}
	r.alive, r.stop = context.WithCancel(context.Background())
	r.working.Go(func() {
		for {
			select {
			case job := <-r.queue:
				job()
			case <-r.alive.Done():
				return
			}
		}
	})
	return r, nil
}

// Close writes what is waiting, if Kubernetes takes it promptly.
func (r *Recorder) Close() {
	defer time.AfterFunc(closePatience, r.stop).Stop()
	select {
	case r.queue <- r.stop:
	case <-r.alive.Done():
	}
	r.working.Wait()
}

func (r *Recorder) later(job func()) {
	select {
	case r.queue <- job:
	default:
		r.results.WithLabelValues("dropped").Inc()
	}
}

// write takes only the values of ctx, as the command may be over by now.
func (r *Recorder) write(ctx context.Context, event *corev1.Event) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(r.alive, cancel)()
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return r.client.Verb(http.MethodPost).AbsPath("/api/v1").Namespace(event.Namespace).Resource("events").
		SetHeader("Content-Type", "application/json").MaxRetries(0).Body(body).Do(ctx).Error()
}

// account notes how a write ended. An Event that exists is an earlier attempt's.
func (r *Recorder) account(ctx context.Context, err error) {
	if err == nil || apierrors.IsAlreadyExists(err) {
		r.results.WithLabelValues("written").Inc()
		return
	}
	r.results.WithLabelValues("failed").Inc()
	log := logging.For(ctx, r.log)
	if !apierrors.IsForbidden(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		log.Debug("a Kubernetes Event was not written", "error", err)
		return
	}
	r.forbidden.Do(func() {
		log.Warn("Kubernetes Events are refused: allow this account to create events, or set --feature-gates KubernetesEvents=false; this is said once", "error", err)
	})
}
