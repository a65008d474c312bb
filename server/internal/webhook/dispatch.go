package webhook

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/util/wait"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

const (
	// atOnce is how many deliveries one server has in flight.
	atOnce = 8
	// idlePoll finds what a server that has died left behind.
	idlePoll = 5 * time.Second
	// claimFor outlasts a delivery.
	claimFor   = sendTimeout + 5*time.Second
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
	// lastProbe is the longest that a receiver that is down is left alone.
	lastProbe = 30 * time.Second
	lifetime  = 72 * time.Hour
)

type entry = store.Entry[*storev1.Notification]

// backoff returns the pause after so many failures in a row.
func backoff(failures int32, most time.Duration) time.Duration {
	return wait.Jitter(min(firstRetry<<min(failures-1, 16), most), 0.25)
}

// restAfter keeps the looks through a long outbox to a tenth of the time. A slow
// look through a short one is the store's hiccup, and delays nothing for long.
func restAfter(look time.Duration, pending int64) time.Duration {
	return min(10*look, idlePoll+time.Duration(pending)*10*time.Millisecond)
}

// dispatch leaves a receiver that is down alone for a while, whatever is added.
func (o *Outbox) dispatch(ctx context.Context) {
	for outages := int32(0); ctx.Err() == nil; {
		began := time.Now()
		due, next := o.look(ctx)
		quiet := restAfter(time.Since(began), o.pending.Load())
		if down, retryAfter := o.deliverAll(ctx, due); down {
			outages++
			quiet = max(quiet, retryAfter, backoff(outages, lastProbe))
		} else if len(due) > 0 {
			outages = 0
		}
		select {
		case <-time.After(quiet):
		case <-ctx.Done():
		}
		if len(due) == 0 {
			select {
			case <-time.After(time.Until(next)):
			case <-o.added:
			case <-ctx.Done():
			}
		}
	}
}

// look returns what is due, oldest first, and when to look again if nothing is.
func (o *Outbox) look(ctx context.Context) (due []entry, next time.Time) {
	next = time.Now().Add(idlePoll)
	before, count := o.pending.Load(), int64(0)
	for e, err := range o.records.All(ctx, store.Query{}) {
		if err != nil {
			o.complain("reading the outbox of webhooks", err)
			count = max(count, before)
			continue
		}
		if time.Since(e.Value.GetTime().AsTime()) > lifetime && o.records.Delete(ctx, e) == nil {
			o.results.WithLabelValues("expired").Inc()
			o.about(e).Error("a webhook was given up", "attempts", e.Value.GetAttempts())
			continue
		}
		count++
		if at := e.Value.GetDue().AsTime(); !at.After(time.Now()) {
			due = append(due, e)
		} else if at.Before(next) {
			next = at
		}
	}
	o.pending.Store(count)
	return due, next
}

// deliverAll stops once the receiver asks for a pause, or takes none of a batch
// for being down. One that it refuses holds up no other.
func (o *Outbox) deliverAll(ctx context.Context, due []entry) (down bool, retryAfter time.Duration) {
	for batch := range slices.Chunk(due, atOnce) {
		answers := make([]answer, len(batch))
		var sending sync.WaitGroup
		for i, e := range batch {
			sending.Go(func() { answers[i] = o.deliver(ctx, e) })
		}
		sending.Wait()
		down = true
		for _, a := range answers {
			down, retryAfter = down && a.down, max(retryAfter, a.retryAfter)
		}
		if down || retryAfter > 0 || ctx.Err() != nil {
			return true, retryAfter
		}
	}
	return false, 0
}

func (o *Outbox) deliver(ctx context.Context, e entry) answer {
	e.Value.Attempts++
	e.Value.Due = timestamppb.New(time.Now().Add(claimFor))
	e, err := o.records.Swap(ctx, e)
	if err != nil {
		o.complain("claiming a webhook", err)
		return answer{down: !store.LostRace(err)}
	}
	a := o.sender.send(ctx, e.Value)
	switch {
	case ctx.Err() != nil:
	case a.err == nil:
		o.results.WithLabelValues("delivered").Inc()
		o.pending.Add(-1)
		o.complain("removing a delivered webhook", o.records.Delete(ctx, e))
	default:
		pause := max(a.retryAfter, backoff(e.Value.GetAttempts(), lastRetry))
		o.results.WithLabelValues("failed").Inc()
		o.about(e).Warn("a webhook was not delivered", "error", a.err, "attempts", e.Value.GetAttempts(), "retry_in", pause.Round(time.Second).String())
		e.Value.Due = timestamppb.New(time.Now().Add(pause))
		_, err := o.records.Swap(ctx, e)
		o.complain("postponing a webhook", err)
	}
	return a
}

// about returns a logger that names a notification, and its operation if it has one.
func (o *Outbox) about(e entry) hclog.Logger {
	var b body
	_ = json.Unmarshal(e.Value.GetBody(), &b) // It is our own JSON.
	log := o.log.With("id", e.Value.GetId(), "type", b.Type)
	if b.Data.Operation != "" {
		log = log.With("operation", b.Data.Operation)
	}
	return log
}
