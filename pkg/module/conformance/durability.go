package conformance

import (
	"google.golang.org/protobuf/proto"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// held is a command that stops, between two objects, until a Job is finished.
type held struct {
	cmd                *modulev1.Command
	call               *mt.Call
	before, job, after *modulev1.Object
	uid                string
}

func hold(r *mt.Release) held {
	r.Helper()
	h := held{before: r.Object(mt.ConfigMap("before", "1")), job: r.Unclaimed(mt.Job("name: migrate", "app")), after: r.Object(mt.ConfigMap("after", "1"))}
	h.cmd = r.Command(mt.Check(true), mt.Apply(h.before), mt.Hooks("pre-upgrade", mt.Hook(h.job)), mt.Apply(h.after))
	h.call = r.Start(h.cmd)
	h.call.Reaches("waiting 0/1")
	h.uid = r.Field(h.job, ".metadata.uid")
	return h
}

// wantDone checks the result of a held command whose Job ran once, and succeeded.
func (h held) wantDone(r *mt.Release, result *modulev1.Result) {
	r.Helper()
	r.Want("the actions", mt.Actions(result), "created after, created before")
	r.Want("the hooks", mt.Runs(result), "migrate succeeded")
	r.WantField(h.job, ".metadata.uid", h.uid)
}

func olderFence(r *mt.Release) {
	late := r.Upgrade(r.Object(mt.ConfigMap("a", "late")))
	a := r.Object(mt.ConfigMap("a", "new"))
	newer := r.Upgrade(a)
	r.OK(newer)
	r.Want("a lower counter", problem.ReasonOf(r.Start(late).Err()), problem.Superseded.String())
	late.Fence = newer.GetFence()
	r.Want("another command's fence", problem.ReasonOf(r.Start(late).Err()), problem.Superseded.String())
	r.WantField(a, ".data.value", "new")

	uninstall := r.Upgrade()
	uninstall.Fence = &modulev1.Fence{Epoch: 2, Counter: 1}
	r.Send(r.Cluster.Delete, uninstall).OK()
	r.Want("a lower epoch, after an uninstall", problem.ReasonOf(r.Start(r.Upgrade(a)).Err()), problem.Superseded.String())
	r.Want("the fence", r.Inspect().GetFence().GetEpoch(), "2")
	r.WantGone(a)
}

func higherFence(r *mt.Release) {
	h := hold(r)
	r.OK(r.Upgrade(r.Object(mt.ConfigMap("before", "2"))))
	r.Want("the older command", problem.ReasonOf(h.call.Err()), problem.Superseded.String())
	r.Finish(h.job, true)
	r.Want("disturbances", r.Inspect().GetDisturbances(), "0")
	r.WantField(h.before, ".data.value", "2")
	r.WantGone(h.after)
}

func join(r *mt.Release) {
	h := hold(r)
	second := r.Start(h.cmd)
	r.Finish(h.job, true)
	h.wantDone(r, second.OK())
}

func storedResult(r *mt.Release) {
	a := r.Object(mt.ConfigMap("a", "1"))
	cmd := r.Upgrade(a)
	first := r.OK(cmd)
	r.Remove(a)
	cancelled := r.Again(r.Again(cmd))
	cancelled.Cancel = true
	for _, repeat := range []*modulev1.Command{cmd, cancelled} {
		if result := r.OK(repeat); !proto.Equal(result, first) {
			r.Fatalf("a repeat got %v, want %v", result, first)
		}
	}
	r.WantGone(a)
}

func resume(r *mt.Release) {
	h := hold(r)
	h.call.Interrupt()
	r.Want("the interrupted call", problem.ReasonOf(h.call.Err()), problem.Unavailable.String())
	second := r.Start(r.Again(h.cmd))
	second.Reaches("waiting 0/1")
	r.Finish(h.job, true)
	h.wantDone(r, second.OK())
}

func vanishedHook(r *mt.Release) {
	h := hold(r)
	h.call.Interrupt()
	_ = h.call.Err()
	r.Remove(h.job)
	r.Want("the hooks", mt.Runs(r.Fails(r.Again(h.cmd), problem.HookFailed, "migrate", "unknown")), "migrate unknown")
	r.WantGone(h.job, h.after)
}

func cancel(r *mt.Release) {
	h := hold(r)
	cmd := r.Again(h.cmd)
	cmd.Cancel = true
	result := r.Fails(cmd, problem.Cancelled)
	r.Want("the running call", problem.ReasonOf(h.call.Err()), problem.Superseded.String())
	r.Want("wrote", result.GetWrote(), "true")
	r.Want("the actions", mt.Actions(result), "created before")
	r.Want("the hooks", mt.Runs(result), "migrate failed")
	r.Want("the inventory", mt.Names(r.Inventory), "before")
	r.WantField(h.job, ".spec.suspend", "true")

	r.Fails(r.Again(h.cmd), problem.Cancelled)
	r.WantGone(h.after)
}

func cancelUnstarted(r *mt.Release) {
	a := r.Object(mt.ConfigMap("a", "1"))
	cmd := r.Record(r.Upgrade(a), 0)
	cmd.Cancel = true
	r.Want("wrote", r.Fails(cmd, problem.Cancelled).GetWrote(), "false")
	r.Want("Helm's records", r.Records(), "[]")
	r.WantGone(a)
}
