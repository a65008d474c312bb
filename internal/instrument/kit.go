// Package instrument is how both daemons are watched: the tracer, the feature
// gates, and the spans, metrics, logs and Events around an executor.
package instrument

import (
	"context"
	"runtime"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/internal/feature"
	"github.com/flotilla-sh/flotilla/internal/kubeevent"
	"github.com/flotilla-sh/flotilla/internal/tracing/otlp"
	"github.com/flotilla-sh/flotilla/internal/version"
)

// Settings are the flags that both daemons have.
type Settings struct {
	Trace otlp.Options
	Gates feature.Gates
}

// AddFlags registers the settings, with the executor's gates and a daemon's own.
func (s *Settings) AddFlags(flags *pflag.FlagSet, own ...feature.Gate) {
	s.Trace.AddFlags(flags)
	s.Gates.AddFlags(flags, append(own, feature.KubernetesEvents, feature.Preflight, feature.SkipUnchanged)...)
}

// Kit is a daemon's instruments.
type Kit struct {
	Tracer  *otlp.Tracer
	Gates   *feature.Gates
	Metrics *prometheus.Registry

	log      hclog.Logger
	requests requestMetrics
	// events is nil without an executor, or if the gate is off.
	events *kubeevent.Recorder
}

// Start returns the kit of a program, such as flotilla-agent. The caller must close it.
func Start(ctx context.Context, program string, s Settings, metrics *prometheus.Registry, log hclog.Logger) (*Kit, error) {
	tracer, err := otlp.Start(ctx, program, s.Trace, func(err error) { log.Warn("spans were not sent", "error", err) })
	if err != nil {
		return nil, err
	}
	with := promauto.With(metrics)
	with.NewGauge(prometheus.GaugeOpts{
		Name: "flotilla_build_info", Help: "1, labelled with what is running.",
		ConstLabels: prometheus.Labels{"program": program, "version": version.String(), "go_version": runtime.Version()},
	}).Set(1)
	gates := with.NewGaugeVec(prometheus.GaugeOpts{Name: "flotilla_feature_enabled", Help: "1 if a feature gate is on."}, []string{"gate"})
	for _, gate := range s.Gates.Known() {
		if enabled := gates.WithLabelValues(string(gate)); s.Gates.Enabled(gate) {
			enabled.Set(1)
		} else {
			log.Info("a feature is off", "gate", gate)
		}
	}
	return &Kit{Tracer: tracer, Gates: &s.Gates, Metrics: metrics, log: log, requests: newRequestMetrics(with)}, nil
}

// Close sends the last Events and spans.
func (k *Kit) Close() {
	if k.events != nil {
		k.events.Close()
	}
	k.Tracer.Close()
}

// WorkBuckets span from a render to a slow hook, in seconds.
func WorkBuckets() []float64 {
	return []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 15, 30, 60, 120, 300, 900}
}

// CallBuckets span from a cached read to a timeout, in seconds.
func CallBuckets() []float64 { return []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10} }
