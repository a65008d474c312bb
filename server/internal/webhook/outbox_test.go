package webhook

import (
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/types/known/timestamppb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// rig is a store and a simulated receiver, on a simulated clock.
type rig struct {
	t     *testing.T
	store *store.Store

	mu sync.Mutex
	// answer gives a body's status, and may set headers.
	answer func(body string, header http.Header) int
	tries  int
	taken  []string
}

func inRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.Open(t.Context(), store.Config{Driver: store.Memory})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = s.Close() })
		r := &rig{t: t, store: s}
		r.answers(http.StatusOK)
		test(r)
	})
}

func (r *rig) answers(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = func(string, http.Header) int { return status }
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	response := httptest.NewRecorder()
	response.WriteHeader(r.answer(string(body), response.Header()))
	if r.tries++; response.Code == http.StatusOK {
		r.taken = append(r.taken, string(body))
	}
	return response.Result(), err
}

func (r *rig) server() *Outbox {
	o := newOutbox(r.store, time.Minute, prometheus.NewRegistry(), hclog.NewNullLogger())
	o.sender = newSender("http://receiver.invalid", nil)
	o.sender.client.Transport = r
	o.start()
	r.t.Cleanup(o.Stop)
	return o
}

func (r *rig) put(o *Outbox, kind string, n int) {
	r.t.Helper()
	for i := range n {
		if err := o.Put(r.t.Context(), message(kind, fmt.Sprint(i), timestamppb.Now(), data{})); err != nil {
			r.t.Fatal(err)
		}
	}
}

// after lets time pass, checks how many have been taken, and returns the tries so far.
func (r *rig) after(d time.Duration, taken int) (tries int) {
	r.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(r.taken)))); len(r.taken) != taken || distinct != taken {
		r.t.Fatalf("%d were taken, %d of them distinct; want %d", len(r.taken), distinct, taken)
	}
	return r.tries
}

func TestReplicasShareWhatADeadOneLeft(t *testing.T) {
	inRig(t, func(r *rig) {
		r.answers(http.StatusServiceUnavailable)
		first := r.server()
		r.put(first, "a", 100)
		if tries := r.after(time.Minute, 0); tries > 8*atOnce {
			t.Errorf("a receiver that is down was tried %d times in a minute", tries)
		}
		first.Stop()
		r.answers(http.StatusOK)
		r.server()
		last := r.server()
		if r.after(2*time.Minute, 100); last.pending.Load() != 0 {
			t.Errorf("%d are still pending", last.pending.Load())
		}
	})
}

func TestRetryAfterHoldsEverythingBack(t *testing.T) {
	inRig(t, func(r *rig) {
		r.answer = func(_ string, header http.Header) int {
			header.Set("Retry-After", "600")
			return http.StatusTooManyRequests
		}
		o := r.server()
		r.put(o, "a", 1)
		r.after(time.Second, 0)
		r.answers(http.StatusOK)
		r.put(o, "b", 1)
		r.after(590*time.Second, 0)
		r.after(20*time.Second, 2)
	})
}

func TestARefusedWebhookHoldsUpNoOtherAndExpires(t *testing.T) {
	inRig(t, func(r *rig) {
		r.answer = func(body string, header http.Header) int {
			if strings.Contains(body, "refused") {
				header.Set("Location", "/elsewhere")
				return http.StatusFound
			}
			return http.StatusOK
		}
		o := r.server()
		r.put(o, "refused", atOnce)
		r.put(o, "welcome", 3)
		if tries := r.after(time.Second/2, 3); tries != atOnce+3 {
			t.Errorf("%d requests, want %d: was a redirect followed?", tries, atOnce+3)
		}
		if r.after(lifetime+time.Minute, 3); o.pending.Load() != 0 {
			t.Errorf("%d have outlived their time", o.pending.Load())
		}
	})
}

func TestOnlyALongOutboxIsLookedThroughLessOften(t *testing.T) {
	const look = 8 * time.Second
	if long, empty := restAfter(look, capacity), restAfter(look, 0); long != 10*look || empty != idlePoll {
		t.Errorf("it rests %v after a full outbox, and %v after an empty one", long, empty)
	}
}

func TestTheOutboxIsBoundedAndTakesARepeatOnce(t *testing.T) {
	inRig(t, func(r *rig) {
		r.answers(http.StatusBadGateway)
		o := r.server()
		o.Stop()
		r.put(o, "a", 5)
		r.put(o, "a", capacity+5)
		if stored, err := o.records.List(t.Context(), store.Query{}); err != nil || len(stored) != capacity {
			t.Errorf("%d are stored, want %d: %v", len(stored), capacity, err)
		}
	})
}

func TestAClusterIsAnnouncedOnceForEachLastingChange(t *testing.T) {
	inRig(t, func(r *rig) {
		var online atomic.Bool
		list := func(context.Context) iter.Seq2[*flotillav1.Cluster, error] {
			cluster := &flotillav1.Cluster{Name: "edge", State: flotillav1.ClusterState_CLUSTER_STATE_OFFLINE}
			if online.Load() {
				cluster.State = flotillav1.ClusterState_CLUSTER_STATE_ONLINE
			}
			return func(yield func(*flotillav1.Cluster, error) bool) { yield(cluster, nil) }
		}
		online.Store(true)
		for range 3 {
			r.server().WatchClusters(list)
			r.after(time.Second, 1)
		}
		for _, stage := range []struct {
			online bool
			lasts  time.Duration
			taken  int
		}{{false, 30 * time.Second, 1}, {true, time.Minute, 1}, {false, 2 * time.Minute, 2}, {true, time.Minute, 3}} {
			online.Store(stage.online)
			r.after(stage.lasts, stage.taken)
		}
		if !strings.Contains(r.taken[1], `"cluster.offline"`) || !strings.Contains(r.taken[2], `"cluster.online"`) {
			t.Errorf("it told %q", r.taken)
		}
	})
}
