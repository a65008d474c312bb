package conformance

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func verbs(r *mt.Release) {
	first, second := r.Object(mt.ConfigMap("a", "1")), r.Object(mt.ConfigMap("a", "2"))
	same, added := r.Object(mt.ConfigMap("b", "1")), r.Object(mt.ConfigMap("c", "1"))

	result := r.Send(r.Cluster.Create, r.Upgrade(first, same)).OK()
	r.Want("the install", mt.Actions(result), "created a, created b")
	r.Want("wrote", result.GetWrote(), "true")
	r.WantField(first, ".metadata.managedFields[*]['manager','operation']", "helm Apply")

	result = r.Send(r.Cluster.Update, r.Upgrade(second, same, added)).OK()
	r.Want("the upgrade", mt.Actions(result), "created c, updated a")
	r.Want("unchanged", result.GetUnchanged(), "1")
	r.WantField(second, ".data.value", "2")

	result = r.Send(r.Cluster.Rollback, r.Upgrade(first, same)).OK()
	r.Want("the rollback", mt.Actions(result), "deleted c, updated a")
	r.Want("the inventory", mt.Names(r.Inventory), "a, b")
	r.Want("the revision", r.Inspect().GetRevision(), "3")
	r.WantField(first, ".data.value", "1")
	r.WantGone(added)

	probe := r.Unclaimed(mt.Job("name: probe", "app"))
	test := r.Send(r.Cluster.Test, r.Command(mt.Hooks("test", mt.Hook(probe))))
	r.Finish(probe, false)
	r.Want("the test", mt.Runs(test.Fails(problem.HookFailed, "probe", "BackoffLimitExceeded")), "probe failed")

	result = r.Send(r.Cluster.Delete, r.Command(mt.Prune(r.Inventory.GetItems()...))).OK()
	r.Want("the uninstall", mt.Actions(result), "deleted a, deleted b")
	r.Want("the inventory", mt.Names(r.Inventory), "")
	r.Want("the revision", r.Inspect().GetRevision(), "0")
	r.WantGone(first, same)
}

func events(r *mt.Release) {
	job := r.Object(mt.Job("name: work", "app"))
	call := r.Start(r.Command(
		mt.Check(false), mt.Hooks("pre-install", mt.Hook(r.Unclaimed(mt.ConfigMap("early", "1")))), mt.Apply(job), mt.Wait(),
		mt.CRDs(&modulev1.InstallCrds{Compare: []*modulev1.Object{r.Unclaimed(r.CRD("size", "v1"))}}),
	))
	call.Reaches("waiting 0/1")
	r.Finish(job, true)
	call.Reaches("step crds 0")
	result := call.OK()
	heard := slices.Compact(call.Events())
	r.Want("the warning", heard[1], "warning "+strings.Join(result.GetWarnings(), ""))
	r.Want("the other events", strings.Join(slices.Delete(heard, 1, 2), ", "),
		"step check 0, step pre-install 1, early running, early succeeded, step apply 1, created work, step wait 0, waiting 0/1, waiting 1/1, step crds 0")
}

func largePlan(r *mt.Release) {
	random := rand.NewChaCha8([32]byte{})
	var objects []*modulev1.Object
	var last string
	for i := range 25 {
		data := make([]byte, 600_000)
		_, _ = random.Read(data)
		last = base64.StdEncoding.EncodeToString(data)
		objects = append(objects, r.Large(fmt.Sprint("part-", i), last))
	}
	r.Want("created", len(r.OK(r.Upgrade(objects...)).GetObjects()), "25")
	r.Want("the last is intact", r.Field(objects[24], ".data.value") == last, "true")
	r.Want("unchanged", r.OK(r.Upgrade(objects...)).GetUnchanged(), "25")
	r.OK(r.Command(mt.Prune(r.Inventory.GetItems()...)))
}

func dryRun(r *mt.Release) {
	edited, same, dropped := r.Object(mt.ConfigMap("edited", "1")), r.Object(mt.ConfigMap("same", "1")), r.Object(mt.ConfigMap("dropped", "1"))
	r.OK(r.Upgrade(edited, same, dropped))
	r.Edit(edited, "{data: {value: mine}}")
	added := r.Object(mt.ConfigMap("added", "1"))
	cmd := r.Upgrade(edited, same, added)
	cmd.Fence = nil

	result, err := r.Cluster.DryRun(r.Context(), cmd)
	r.Check(err)
	r.Check(problem.FromProto(result.GetProblem()))
	r.Want("the actions", mt.Actions(result), "created added, deleted dropped, updated edited")
	r.Want("the fields", result.GetObjects()[2].GetFieldsTaken(), "[.data.value (kubectl)]")
	r.Want("wrote", result.GetWrote(), "false")
	r.WantField(edited, ".data.value", "mine")
	r.WantField(dropped, ".data.value", "1")
	r.WantGone(added)

	other := r.Neighbour("other")
	result, err = r.Cluster.DryRun(r.Context(), other.Upgrade(other.Object(mt.ConfigMap("same", "2"))))
	r.Check(err)
	r.Want("another release's", result.GetProblem().GetReason(), problem.Ownership.String())
}

func helmRecords(r *mt.Release) {
	result := r.OK(r.Record(r.Upgrade(r.Object(mt.ConfigMap("a", "1"))), 0))
	stored, err := r.Cluster.ReadHelmRecord(r.Context(), &modulev1.ReadHelmRecordRequest{Release: r.Ref, Revision: 1})
	r.Check(err)
	r.Want("the record's UID", stored.GetInfo().GetUid(), result.GetHelmRecordUid())
	r.Mentions(string(stored.GetData()), "H4sI")
	_, err = r.Cluster.ReadHelmRecord(r.Context(), &modulev1.ReadHelmRecordRequest{Release: r.Ref, Revision: 2})
	r.Want("a missing record", problem.ReasonOf(err), problem.NotFound.String())

	r.Fails(r.Record(r.Upgrade(r.Object(mt.ConfigMap("Not_A_Name", "1"))), 1), problem.Rejected)
	r.Want("after a failure", r.Records(), "[1 deployed 2 failed]")
	r.OK(r.Record(r.Upgrade(r.Object(mt.ConfigMap("a", "2"))), 2))
	r.Want("after an upgrade", r.Records(), "[1 superseded 2 failed 3 deployed]")

	unseen := r.Object(mt.ConfigMap("a", "3"))
	result = r.Fails(r.Record(r.Upgrade(unseen), 2), problem.Conflict, "Helm")
	r.Want("overtaken and wrote", []bool{result.GetOvertaken(), result.GetWrote()}, "[true false]")
	r.WantField(unseen, ".data.value", "2")

	uninstall := r.Command(mt.Prune(r.Inventory.GetItems()...))
	uninstall.Helm = &modulev1.HelmRecords{ExpectNewest: 3}
	r.Want("removed", r.Send(r.Cluster.Delete, uninstall).OK().GetHelmRecordsRemoved(), "true")
	r.Want("after an uninstall", r.Records(), "[]")
}

func timeout(r *mt.Release) {
	cmd := r.Command(mt.Check(false), mt.Apply(r.Object(mt.Deployment("web", "web", "", ""))), mt.Wait())
	cmd.Timeout = durationpb.New(brief)
	r.Want("wrote", r.Fails(cmd, problem.NotReady, "timed out", "Deployment", "web").GetWrote(), "true")
	r.Want("the inventory", mt.Names(r.Inventory), "web")
}

// brief is the timeout of a wait that is meant to run out.
const brief = 300 * time.Millisecond
