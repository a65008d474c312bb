// Package otlp sends a program's spans to a collector, by OTLP over HTTP.
package otlp

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/flotilla-sh/flotilla/internal/tracing"
	"github.com/flotilla-sh/flotilla/internal/version"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	// defaultEndpoint is the specification's. The library's own has TLS.
	defaultEndpoint = "http://localhost:4318"
	// flushPatience is how long a dead collector can delay a program's end.
	flushPatience = 2 * time.Second
)

// Options say whether spans are sent, and where.
type Options struct {
	Enabled  bool
	Endpoint string
}

// AddFlags registers --trace and --trace-endpoint.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Enabled, "trace", false, "send OpenTelemetry traces to --trace-endpoint")
	flags.StringVar(&o.Endpoint, "trace-endpoint", "", "URL of the OTLP/HTTP collector for --trace (default OTEL_EXPORTER_OTLP_ENDPOINT, or "+defaultEndpoint+")")
}

// Tracer makes spans that are sent in the background or, if tracing is off, ones
// that only pass on their parent's context.
type Tracer struct {
	trace.Tracer
	provider *sdk.TracerProvider
}

// Start returns a service's tracer, without calling the collector. Spans that
// can't be sent are dropped, and the cause is told to complain.
func Start(ctx context.Context, service string, o Options, complain func(error)) (*Tracer, error) {
	if !o.Enabled || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return &Tracer{Tracer: noop.Tracer{}}, nil
	}
	destination, err := o.destination()
	if err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(complain))
	exporter, err := otlptracehttp.New(ctx, destination...)
	if err != nil {
		return nil, problem.New(problem.Invalid, "--trace: %w", err)
	}
	identity, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", version.String())),
		resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		return nil, problem.New(problem.Invalid, "--trace: OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(identity))
	return &Tracer{Tracer: provider.Tracer(tracing.Scope), provider: provider}, nil
}

// destination returns no option if the standard variables name the collector.
func (o Options) destination() ([]otlptracehttp.Option, error) {
	standard := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	if o.Endpoint == "" && standard("PROTOCOL") == "grpc" {
		return nil, problem.New(problem.Invalid, "--trace sends OTLP over HTTP, and the OTEL variables ask for gRPC: give --trace-endpoint the collector's HTTP address")
	}
	address, err := url.Parse(cmp.Or(o.Endpoint, standard("ENDPOINT"), defaultEndpoint))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil {
		return nil, problem.New(problem.Invalid,
			"--trace-endpoint, or OTEL_EXPORTER_OTLP_ENDPOINT, must be a URL such as %s; credentials go in OTEL_EXPORTER_OTLP_HEADERS", defaultEndpoint)
	}
	if o.Endpoint == "" && standard("ENDPOINT") != "" {
		return nil, nil
	}
	if !strings.HasSuffix(address.Path, "/v1/traces") {
		address = address.JoinPath("/v1/traces")
	}
	return []otlptracehttp.Option{otlptracehttp.WithEndpointURL(address.String())}, nil
}

// Close sends the last spans, if the collector takes them promptly.
func (t *Tracer) Close() {
	if t.provider == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushPatience)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}
