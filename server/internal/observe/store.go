package observe

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/flotilla-sh/flotilla/internal/instrument"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// MeasureStore has a store's calls timed, and its failures counted. Nothing else
// may be using the store yet.
func MeasureStore(s *store.Store, metrics prometheus.Registerer) {
	with := promauto.With(metrics)
	durations := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "flotilla_store_call_duration_seconds", Help: "Time that calls of the storage drivers took.", Buckets: instrument.CallBuckets(),
	}, []string{"call"})
	failures := with.NewCounterVec(prometheus.CounterOpts{Name: "flotilla_store_errors_total", Help: "Calls of the storage drivers that failed."}, []string{"call"})
	s.Measure(func(call string, took time.Duration, err error) {
		durations.WithLabelValues(call).Observe(took.Seconds())
		if count := failures.WithLabelValues(call); err != nil && !store.LostRace(err) && !errors.Is(err, context.Canceled) {
			count.Inc()
		}
	})
}
