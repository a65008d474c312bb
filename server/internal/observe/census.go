package observe

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/flotilla-sh/flotilla/internal/label"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/webhook"
)

const (
	// censusTimeout is within Prometheus's default for a scrape.
	censusTimeout = 8 * time.Second
	// A census is reused for this long, and for censusRest times as long as it
	// took, so that no rate of scrapes can burden the store.
	censusLife = time.Second
	censusRest = 20
)

// Census is the gauges that are read from the store, and so are the same on every
// replica. It reads only clusters and unfinished work, never releases at rest.
type Census struct {
	Ledger   *release.Ledger
	Clusters webhook.Clusters
	// Rollouts yields those that have not ended.
	Rollouts func(context.Context) iter.Seq2[*flotillav1.Rollout, error]

	mu      sync.Mutex
	metrics []prometheus.Metric
	expires time.Time
}

// Describe implements prometheus.Collector. It leaves the Census unchecked.
func (*Census) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. What can't be read is left out, so that
// the other metrics still tell of the store's failure.
func (c *Census) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if began := time.Now(); began.After(c.expires) {
		ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
		defer cancel()
		c.metrics = nil
		c.countQueue(ctx)
		c.countClusters(ctx)
		c.countRollouts(ctx)
		c.expires = time.Now().Add(min(max(censusLife, censusRest*time.Since(began)), time.Minute))
	}
	for _, metric := range c.metrics {
		out <- metric
	}
}

// add makes a gauge with a series for each of the values of one label.
func (c *Census) add(name, help, key string, values []string, counts map[string]float64) {
	desc := prometheus.NewDesc(name, help, []string{key}, nil)
	for _, value := range values {
		c.metrics = append(c.metrics, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, counts[value], value))
	}
}

func (c *Census) countQueue(ctx context.Context) {
	depths, ages := map[string]float64{}, map[string]float64{}
	for entry, err := range c.Ledger.Busy(ctx, "", "") {
		if err != nil {
			return
		}
		for _, work := range entry.Value.GetQueue() {
			state := label.Of(work.GetOperation().GetState())
			depths[state]++
			ages[state] = max(ages[state], time.Since(work.GetOperation().GetAccepted().AsTime()).Seconds())
		}
	}
	states := []string{"queued", "running", "deferred", "unknown"}
	c.add("flotilla_queue_depth", "Unfinished operations.", "state", states, depths)
	c.add("flotilla_queue_oldest_seconds", "Time since the oldest unfinished operation was accepted.", "state", states, ages)
}

func (c *Census) countClusters(ctx context.Context) {
	states, carriers := map[string]float64{}, map[string]float64{}
	for cluster, err := range c.Clusters(ctx) {
		if err != nil {
			return
		}
		states[label.Of(cluster.GetState())]++
		if cluster.GetState() == flotillav1.ClusterState_CLUSTER_STATE_ONLINE {
			carriers[label.Of(cluster.GetTransport())]++
		}
	}
	c.add("flotilla_clusters", "Registered clusters.", "state", label.All[flotillav1.ClusterState](), states)
	c.add("flotilla_agents_connected", "Online clusters, by how they are reached.", "transport", label.All[flotillav1.Transport](), carriers)
}

func (c *Census) countRollouts(ctx context.Context) {
	states := map[string]float64{}
	for rollout, err := range c.Rollouts(ctx) {
		if err != nil {
			return
		}
		states[label.Of(rollout.GetState())]++
	}
	c.add("flotilla_rollouts", "Rollouts that have not ended.", "state", []string{"running", "awaiting_approval", "paused", "halted", "undoing"}, states)
}
