package operation_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func (r *rig) wantRefusal(err error, reason flotillav1.Reason, text string) {
	r.t.Helper()
	if !problem.Is(err, reason) || !strings.Contains(err.Error(), text) {
		r.t.Fatalf("got %v (%s), want %s with %q", err, problem.ReasonOf(err), reason, text)
	}
}

func TestTheQueueKeepsItsOrderAndItsLimit(t *testing.T) {
	simulate(t, func(r *rig) {
		e := r.start("--max-queue=4")
		r.setBehaviour(hang)
		a, b, c, d := r.submit(e, r.upgrade("a")), r.submit(e, r.upgrade("b")), r.submit(e, r.upgrade("c")), r.submit(e, r.upgrade("d"))
		_, err := r.try(e, r.upgrade("e"))
		r.wantRefusal(err, problem.Limit, "limit of 4")
		if waiting := r.want(e, b, "QUEUED").GetWaitingFor(); !strings.Contains(waiting, a) {
			r.t.Errorf("the second operation waits for %q", waiting)
		}

		_, err = e.Cancel(r.t.Context(), "tester", c)
		r.check(err)
		r.want(e, c, "CANCELLED CANCELLED")
		r.want(e, a, "RUNNING")
		r.setBehaviour(func(ctx context.Context, cmd *modulev1.Command) (*modulev1.Result, error) {
			if cmd.GetCancel() {
				return hang(ctx, cmd)
			}
			return &modulev1.Result{}, nil
		})
		_, err = e.Cancel(r.t.Context(), "tester", a)
		r.check(err)
		r.want(e, a, "CANCELLED CANCELLED")
		r.want(e, d, "SUCCEEDED")
		r.wantHistory("1 superseded, 2 superseded b, 3 deployed d")
		r.wantRisingFences(4)
	})
}

func TestAnIdempotencyKeyJoinsOnlyTheSameRequest(t *testing.T) {
	simulate(t, func(r *rig) {
		e := r.start()
		keyed := func(label string) *flotillav1.UpgradeReleaseRequest {
			req := r.upgrade(label)
			req.Submit.IdempotencyKey = "key"
			return req
		}
		first := r.submit(e, keyed("a"))
		r.setAbsent(errOffline)
		if again := r.submit(e, keyed("a")); again != first {
			r.t.Errorf("the repeat is %s, not %s", again, first)
		}
		_, err := r.try(e, keyed("b"))
		r.wantRefusal(err, problem.Exists, first)
		r.wantHistory("1 deployed a")
	})
}

func TestOnlyTheNewestDeferredRequestRuns(t *testing.T) {
	simulate(t, func(r *rig) {
		e := r.start()
		deferred := func(label string, patience time.Duration) string {
			req := r.upgrade(label)
			req.Submit.DeferFor = durationpb.New(patience)
			return r.submit(e, req)
		}
		r.setAbsent(errOffline)
		_, err := r.try(e, r.upgrade("a"))
		r.wantRefusal(err, problem.ClusterOffline, "offline")

		b := deferred("b", time.Hour)
		time.Sleep(time.Hour + time.Second)
		r.want(e, b, "FAILED EXPIRED")

		c, d := deferred("c", 48*time.Hour), deferred("d", 48*time.Hour)
		r.want(e, c, "CANCELLED SUPERSEDED")
		// Longer than unused content is kept.
		time.Sleep(8 * time.Hour)
		r.want(e, d, "DEFERRED")
		r.setAbsent(nil)
		r.want(e, d, "SUCCEEDED")
		r.wantHistory("1 deployed d")
	})
}

func TestASlowClusterLeavesSlotsForOthers(t *testing.T) {
	simulate(t, func(r *rig) {
		e := r.start("--concurrent=2")
		r.setBehaviour(hang)
		on := func(cluster, name string) string {
			req := r.upgrade("a")
			req.Release.Cluster, req.Release.Name = cluster, name
			return r.submit(e, req)
		}
		r.want(e, on("slow", "one"), "RUNNING")
		r.want(e, on("slow", "two"), "QUEUED")
		r.want(e, on("other", "one"), "RUNNING")
		r.want(e, on("third", "one"), "QUEUED")
	})
}

func TestWatchersGetEveryEventAndAStalledOneDelaysNobody(t *testing.T) {
	simulate(t, func(r *rig) {
		e := r.start()
		stalled := r.upgrade("a")
		go func() {
			_ = e.Submit(r.t.Context(), &storev1.Mandate{User: "tester"}, change(stalled), func(*flotillav1.OperationUpdate) error {
				<-r.t.Context().Done()
				return context.Canceled
			})
		}()
		time.Sleep(time.Second)
		events := 0
		var last *flotillav1.OperationUpdate
		r.check(e.Submit(r.t.Context(), &storev1.Mandate{User: "tester"}, change(r.upgrade("b")), func(update *flotillav1.OperationUpdate) error {
			events, last = events+len(update.GetEvents()), update
			return nil
		}))
		if events != 3000 || last.GetOperation().GetRevision().GetNumber() != 2 {
			r.t.Errorf("got %d events, and last %v", events, last.GetOperation())
		}
	})
}

func TestOperationsAreListedNewestFirstUntilTheyAreOld(t *testing.T) {
	simulate(t, func(r *rig) {
		e := r.start("--operation-retention=2h")
		list := func(req *flotillav1.ListOperationsRequest) (ids []string) {
			for more := true; more; more = req.GetPageToken() != "" {
				page, err := e.List(r.t.Context(), req, func(*flotillav1.ReleaseRef) bool { return true })
				r.check(err)
				for _, o := range page.GetOperations() {
					ids = append(ids, o.GetId())
				}
				req.PageToken = page.GetNextPageToken()
			}
			return ids
		}
		var ids []string
		for i := range 5 {
			if i == 3 {
				r.setBehaviour(hang)
			}
			time.Sleep(time.Second)
			ids = slices.Insert(ids, 0, r.submit(e, r.upgrade("a")))
		}
		if got := list(&flotillav1.ListOperationsRequest{PageSize: 2}); !slices.Equal(got, ids) {
			r.t.Errorf("got %v, want %v", got, ids)
		}
		if got := list(&flotillav1.ListOperationsRequest{UnfinishedOnly: true}); !slices.Equal(got, ids[:2]) {
			r.t.Errorf("unfinished: got %v, want %v", got, ids[:2])
		}
		if got := list(&flotillav1.ListOperationsRequest{Release: ref("other")}); len(got) > 0 {
			r.t.Errorf("another release has %v", got)
		}
		time.Sleep(3 * time.Hour)
		if got := list(&flotillav1.ListOperationsRequest{}); !slices.Equal(got, ids[:2]) {
			r.t.Errorf("later: got %v, want %v", got, ids[:2])
		}
		_, err := e.Get(r.t.Context(), ids[4])
		r.wantRefusal(err, problem.NotFound, ids[4])
	})
}
