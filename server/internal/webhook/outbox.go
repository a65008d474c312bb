// Package webhook posts what happens to --events-addr, at least once.
//
// A notification is stored before whoever caused it forgets it, and removed once
// the receiver has taken it. Any server sends any, having claimed it by a swap.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// capacity bounds the store's growth while the receiver is away.
const capacity = 10_000

// Outbox holds notifications and delivers them. It is safe for concurrent use.
type Outbox struct {
	records   *store.Table[*storev1.Notification]
	announced *store.Table[*storev1.AnnouncedCluster]
	sender    sender
	log       hclog.Logger
	results   *prometheus.CounterVec
	// offlineAfter is how long a cluster may be away untold.
	offlineAfter time.Duration

	// pending is the size of the outbox at the last look, with this server's changes since.
	pending atomic.Int64
	full    atomic.Bool
	added   chan struct{}

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
}

// Start returns an outbox that is delivering. The caller must stop it.
func Start(s *store.Store, settings Settings, metrics prometheus.Registerer, log hclog.Logger) (*Outbox, error) {
	keys, err := settings.keys()
	if err != nil {
		return nil, err
	}
	o := newOutbox(s, settings.OfflineAfter, metrics, log)
	o.sender = newSender(settings.Address, keys)
	o.start()
	return o, nil
}

func newOutbox(s *store.Store, offlineAfter time.Duration, metrics prometheus.Registerer, log hclog.Logger) *Outbox {
	with := promauto.With(metrics)
	o := &Outbox{
		records:      store.NewTable[*storev1.Notification](s, "webhook", nil),
		announced:    store.NewTable[*storev1.AnnouncedCluster](s, "webhook-cluster", nil),
		offlineAfter: offlineAfter, log: log, added: make(chan struct{}, 1),
		results: with.NewCounterVec(prometheus.CounterOpts{
			Name: "flotilla_webhook_deliveries_total", Help: "Attempts to deliver webhooks, and webhooks given up.",
		}, []string{"result"}),
	}
	for _, result := range []string{"delivered", "failed", "dropped", "expired"} {
		o.results.WithLabelValues(result)
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "flotilla_webhooks_pending", Help: "Webhooks that wait to be delivered."},
		func() float64 { return float64(o.pending.Load()) })
	return o
}

func (o *Outbox) start() {
	o.ctx, o.stop = context.WithCancel(context.Background())
	o.tasks.Go(func() { o.dispatch(o.ctx) })
}

// Stop leaves what is undelivered for another server, or the next start.
func (o *Outbox) Stop() {
	o.stop()
	o.tasks.Wait()
}

// Put stores a notification, or drops it if the outbox is full. It may be
// repeated, and fails only if the store does.
func (o *Outbox) Put(ctx context.Context, n *storev1.Notification) error {
	if o.pending.Load() >= capacity {
		o.results.WithLabelValues("dropped").Inc()
		if !o.full.Swap(true) {
			o.log.Error("the outbox of webhooks is full, so new ones are dropped: check the receiver at --events-addr", "limit", capacity)
		}
		return nil
	}
	o.full.Store(false)
	// Keys sort by time, so the oldest is sent first.
	_, err := o.records.Create(ctx, fmt.Sprintf("%016x %s", n.GetTime().AsTime().UnixNano(), n.GetId()), n)
	if errors.Is(err, store.ErrExists) {
		return nil
	}
	if err == nil {
		o.pending.Add(1)
		select {
		case o.added <- struct{}{}:
		default:
		}
	}
	return err
}

// complain logs the failure of a background task, unless another server came first.
func (o *Outbox) complain(task string, err error) {
	if err != nil && !store.LostRace(err) && !errors.Is(err, context.Canceled) {
		o.log.Warn(task+" failed", "error", err)
	}
}
