package daemon

import (
	"context"
	"iter"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/internal/feature"
	"github.com/flotilla-sh/flotilla/internal/instrument"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/drift"
	"github.com/flotilla-sh/flotilla/server/internal/observe"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/render"
	"github.com/flotilla-sh/flotilla/server/internal/rollout"
	"github.com/flotilla-sh/flotilla/server/internal/webhook"
)

// ObserveSettings are the flags of traces, feature gates and webhooks.
type ObserveSettings struct {
	Instruments instrument.Settings
	Webhooks    webhook.Settings
}

func (s *ObserveSettings) addFlags(flags *pflag.FlagSet) {
	s.Instruments.AddFlags(flags, feature.DriftCorrection)
	s.Webhooks.AddFlags(flags)
}

// instruments are what the server is watched with.
type instruments struct {
	kit      *instrument.Kit
	observer *observe.Observer
	// outbox is nil without --events-addr.
	outbox *webhook.Outbox
}

// startObserving comes right after the store is opened, and so ends last but for that.
func (d *daemon) startObserving(ctx context.Context) (err error) {
	settings := d.settings.Observe
	observe.MeasureStore(d.store, d.metrics)
	if d.kit, err = instrument.Start(ctx, "flotilla-server", settings.Instruments, d.metrics, d.log); err != nil {
		return err
	}
	d.onStop(func(context.Context) { d.kit.Close() })
	if settings.Webhooks.Address != "" {
		if d.outbox, err = webhook.Start(d.store, settings.Webhooks, d.metrics, d.log.Named("webhook")); err != nil {
			return err
		}
		d.onStop(func(context.Context) { d.outbox.Stop() })
	}
	d.observer = observe.New(d.kit, d.outbox)
	return nil
}

// observeReleases adds what is learnt by asking the parts.
func (d *daemon) observeReleases(ledger *release.Ledger, pool *render.Pool, rollouts *rollout.Service, drifts *drift.Service) {
	clusters := func(ctx context.Context) iter.Seq2[*flotillav1.Cluster, error] {
		return d.clusters.List(ctx, labels.Everything(), "")
	}
	if d.outbox != nil {
		stop := d.outbox.WatchClusters(clusters)
		// A server that is leaving must not take the end of its own sessions for news.
		d.onStop(func(context.Context) { stop() })
	}
	d.metrics.MustRegister(&observe.Census{Ledger: ledger, Clusters: clusters, Rollouts: rollouts.Unfinished})
	gauge := func(name, help string, labels prometheus.Labels, value func() int) {
		promauto.With(d.metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(value()) })
	}
	gauge("flotilla_releases_drifted", "Releases with known drift, in the clusters that this server watches.", nil, drifts.Drifted)
	gauge("flotilla_render_workers", "Processes that render charts.", prometheus.Labels{"state": "busy"}, func() int { busy, _ := pool.Workers(); return busy })
	gauge("flotilla_render_workers", "Processes that render charts.", prometheus.Labels{"state": "idle"}, func() int { _, idle := pool.Workers(); return idle })
}
