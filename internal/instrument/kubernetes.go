package instrument

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/internal/tracing"
)

type requestMetrics struct {
	count    *prometheus.CounterVec
	duration *prometheus.HistogramVec
}

func newRequestMetrics(with promauto.Factory) requestMetrics {
	return requestMetrics{
		count: with.NewCounterVec(prometheus.CounterOpts{
			Name: "flotilla_kubernetes_requests_total", Help: "Requests to Kubernetes, by HTTP method and status.",
		}, []string{"method", "code"}),
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "flotilla_kubernetes_request_duration_seconds", Help: "Time until Kubernetes began to answer.", Buckets: CallBuckets(),
		}, []string{"method"}),
	}
}

// Watch has the requests of every client that is made from config counted and traced.
func (k *Kit) Watch(config *rest.Config) {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{k, next} })
}

type transport struct {
	kit  *Kit
	next http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the connections, to close them.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	span := trace.SpanFromContext(ctx)
	// Leases and watches in the background belong to no trace, and begin none.
	traced := span.SpanContext().IsValid()
	if traced {
		ctx, span = t.kit.Tracer.Start(ctx, "kubernetes "+request.Method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
			attribute.String("http.request.method", request.Method), attribute.String("url.path", request.URL.Path),
			attribute.String("server.address", request.URL.Hostname()), attribute.Bool("flotilla.dry_run", request.URL.Query().Has("dryRun"))))
		defer span.End()
		request = request.Clone(ctx)
		request.Header.Set(tracing.Header, tracing.Parent(ctx))
	}

	began := time.Now()
	response, err := t.next.RoundTrip(request)
	took, code := time.Since(began), "error"
	switch {
	case err == nil:
		code = strconv.Itoa(response.StatusCode)
		span.SetAttributes(attribute.Int("http.response.status_code", response.StatusCode))
	case ctx.Err() != nil:
		code = "cancelled"
	}
	// Asking for what is not there is how the executor finds out.
	if traced && (err != nil || response.StatusCode >= http.StatusBadRequest && response.StatusCode != http.StatusNotFound) {
		span.SetStatus(codes.Error, code)
	}
	t.kit.requests.count.WithLabelValues(request.Method, code).Inc()
	t.kit.requests.duration.WithLabelValues(request.Method).Observe(took.Seconds())
	if t.kit.log.IsDebug() && logging.Operation(ctx) != "" {
		logging.For(ctx, t.kit.log).Debug("Kubernetes answered", "method", request.Method, "path", request.URL.Path, "code", code, "took", took.String())
	}
	return response, err
}
