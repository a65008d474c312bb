package observe

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func none[T any](context.Context) iter.Seq2[T, error] { return func(func(T, error) bool) {} }

// fleetOf returns the census of a SQLite store in which 100 of the releases have work.
func fleetOf(tb testing.TB, releases int) (*Census, *store.Store, *prometheus.Registry) {
	s, err := store.Open(tb.Context(), store.Config{DataDir: tb.TempDir()})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = s.Close() })
	registry := prometheus.NewRegistry()
	MeasureStore(s, registry)
	census := &Census{Ledger: release.NewLedger(s), Clusters: none[*flotillav1.Cluster], Rollouts: none[*flotillav1.Rollout]}
	var writers errgroup.Group
	writers.SetLimit(256)
	for i := range releases {
		writers.Go(func() error {
			ref := &flotillav1.ReleaseRef{Cluster: fmt.Sprint("edge-", i/50), Namespace: "shop", Name: fmt.Sprint("web-", i)}
			_, err := census.Ledger.Update(tb.Context(), ref, func(record *storev1.Release) error {
				if i < 100 {
					record.Queue = []*storev1.Work{{Operation: &flotillav1.Operation{State: flotillav1.OperationState_OPERATION_STATE_DEFERRED}}}
				}
				return nil
			})
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		tb.Fatal(err)
	}
	registry.MustRegister(census)
	return census, s, registry
}

// scrape returns the sum of each gauge's or counter's series.
func scrape(tb testing.TB, registry *prometheus.Registry) map[string]float64 {
	families, err := registry.Gather()
	if err != nil {
		tb.Fatal(err)
	}
	sums := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			sums[family.GetName()] += metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	return sums
}

func TestAStoreThatFailsShowsErrorsAndNoEmptyQueue(t *testing.T) {
	census, s, registry := fleetOf(t, 120)
	if got := scrape(t, registry); got["flotilla_queue_depth"] != 100 || got["flotilla_store_errors_total"] != 0 {
		t.Errorf("got %v", got)
	}
	_ = s.Close()
	census.expires = time.Time{}
	scrape(t, registry)
	got := scrape(t, registry)
	if _, shown := got["flotilla_queue_depth"]; shown || got["flotilla_store_errors_total"] == 0 {
		t.Errorf("with the store closed, got %v", got)
	}
}

func BenchmarkScrape(b *testing.B) {
	for _, releases := range []int{500, 50_000} {
		b.Run(fmt.Sprint(releases, " releases"), func(b *testing.B) {
			census, _, registry := fleetOf(b, releases)
			for b.Loop() {
				census.expires = time.Time{}
				scrape(b, registry)
			}
		})
	}
}
