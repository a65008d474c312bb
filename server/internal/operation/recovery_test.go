package operation_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func unreachable(context.Context, *modulev1.Command) (*modulev1.Result, error) {
	return nil, problem.New(problem.Unavailable, "the link broke")
}

func TestAnInterruptedCommandIsSentAgainAndNotRenderedAgain(t *testing.T) {
	simulate(t, func(r *rig) {
		e := r.start("--start-timeout=10m")
		r.setBehaviour(unreachable)
		begun := r.submit(e, r.upgrade("a"))
		r.want(e, begun, "UNKNOWN")
		time.Sleep(time.Millisecond)
		waiting := r.submit(e, r.upgrade("b"))
		r.setAbsent(errOffline)

		time.Sleep(11 * time.Minute)
		r.want(e, waiting, "FAILED EXPIRED")
		r.want(e, begun, "UNKNOWN")
		r.setBehaviour(nil)
		r.setAbsent(nil)
		r.want(e, begun, "SUCCEEDED")
		r.wantHistory("1 deployed a")
		r.wantRisingFences(3)
		if r.renders != 1 || r.commands[0].GetId() != r.commands[2].GetId() {
			r.t.Errorf("%d renders, and commands %s and %s", r.renders, r.commands[0].GetId(), r.commands[2].GetId())
		}
	})
}

func TestASecondServerWaitsForTheLeaseAndTheFirstCannotRecordAfterIt(t *testing.T) {
	simulate(t, func(r *rig) {
		first := r.start("--lease-duration=1h")
		late := make(chan struct{})
		r.setBehaviour(func(context.Context, *modulev1.Command) (*modulev1.Result, error) {
			<-late
			return &modulev1.Result{Wrote: true, Problem: &flotillav1.Problem{Reason: problem.Rejected}}, nil
		})
		id := r.submit(first, r.upgrade("a"))
		r.setBehaviour(hang)
		second := r.start()
		time.Sleep(time.Minute)
		r.wantRisingFences(1)

		// To the store, a server that has stalled is one whose lease runs out.
		_, err := r.ledger.Update(r.t.Context(), ref("web"), func(record *storev1.Release) error {
			record.Lease.Expires = timestamppb.Now()
			return nil
		})
		r.check(err)
		time.Sleep(time.Minute)
		r.wantRisingFences(2)
		close(late)
		r.want(second, id, "RUNNING")
		r.wantHistory("1 pending-install")
	})
}

func TestAShutdownLeavesWorkForTheNextStartWithoutAWait(t *testing.T) {
	simulate(t, func(r *rig) {
		e := r.start()
		r.setBehaviour(hang)
		id := r.submit(e, r.upgrade("a"))
		ctx, cancel := context.WithTimeout(r.t.Context(), 25*time.Second)
		defer cancel()
		e.Drain(ctx)
		_, err := r.try(e, r.upgrade("b"))
		r.wantRefusal(err, problem.Unavailable, "shutting down")

		r.setBehaviour(nil)
		r.want(r.start(), id, "SUCCEEDED")
		r.wantRisingFences(2)
	})
}

func TestWorkThatCannotGoOnFailsAloneAndLeavesItsInventory(t *testing.T) {
	for want, interrupt := range map[string]func(*rig){
		"FAILED INTERNAL": func(r *rig) {
			r.setBehaviour(func(context.Context, *modulev1.Command) (*modulev1.Result, error) { panic("a bug") })
		},
		"FAILED CLUSTER_NOT_FOUND": func(r *rig) { r.setAbsent(problem.New(problem.ClusterNotFound, "removed")) },
		"FAILED CONFLICT":          func(r *rig) { r.check(r.store.RaiseEpoch(r.t.Context(), r.store.Epoch())) },
	} {
		t.Run(want, func(t *testing.T) {
			simulate(t, func(r *rig) {
				e := r.start()
				r.setBehaviour(unreachable)
				id := r.submit(e, r.upgrade("a"))
				interrupt(r)
				time.Sleep(time.Minute)
				r.want(e, id, want)

				r.setBehaviour(nil)
				r.setAbsent(nil)
				r.want(e, r.submit(e, r.upgrade("b")), "SUCCEEDED")
				r.wantHistory("1 superseded, 2 deployed b")
				if items := r.commands[len(r.commands)-1].GetInventory().GetItems(); len(items) != 1 {
					r.t.Errorf("the next command's inventory is %v", items)
				}
			})
		})
	}
}

func TestAFailureIsUndoneEvenAcrossARestart(t *testing.T) {
	simulate(t, func(r *rig) {
		failThen := func(undo func(context.Context, *modulev1.Command) (*modulev1.Result, error)) {
			r.setBehaviour(func(ctx context.Context, cmd *modulev1.Command) (*modulev1.Result, error) {
				if cmd.GetId() != cmd.GetOperationId() {
					return undo(ctx, cmd)
				}
				return &modulev1.Result{Wrote: true, Problem: &flotillav1.Problem{Reason: problem.NotReady, Message: "not ready"}}, nil
			})
		}
		atomic := func(label string) *flotillav1.UpgradeReleaseRequest {
			req := r.upgrade(label)
			req.RollbackOnFailure = true
			return req
		}
		e := r.start()
		failThen(func(context.Context, *modulev1.Command) (*modulev1.Result, error) { return &modulev1.Result{}, nil })
		if message := r.want(e, r.submit(e, atomic("a")), "FAILED NOT_READY").GetProblem().GetMessage(); !strings.Contains(message, "has been uninstalled") {
			r.t.Error(message)
		}
		r.wantHistory("")

		r.setBehaviour(nil)
		r.submit(e, r.upgrade("b"))
		failThen(unreachable)
		id := r.submit(e, atomic("c"))
		e.Drain(r.t.Context())
		r.setBehaviour(nil)
		if message := r.want(r.start(), id, "FAILED NOT_READY").GetProblem().GetMessage(); !strings.Contains(message, "has been rolled back") {
			r.t.Error(message)
		}
		r.wantHistory("1 superseded b, 2 failed, 3 deployed")
	})
}

func TestTwoBriefInterruptionsExpireNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		e := r.start("--start-timeout=10m")
		broken := make(chan struct{})
		r.setBehaviour(func(ctx context.Context, cmd *modulev1.Command) (*modulev1.Result, error) {
			select {
			case <-broken:
			case <-ctx.Done():
			}
			return unreachable(ctx, cmd)
		})
		r.submit(e, r.upgrade("a"))
		waiting := r.submit(e, r.upgrade("b"))
		broken <- struct{}{}
		time.Sleep(11 * time.Minute)
		r.setBehaviour(nil)
		broken <- struct{}{}
		time.Sleep(time.Minute)
		r.want(e, waiting, "SUCCEEDED")
	})
}
