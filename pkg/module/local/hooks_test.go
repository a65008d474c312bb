package local_test

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestDeletePolicies(t *testing.T) {
	r := newRelease(t)
	helper, stays, never := r.Unclaimed(mt.ConfigMap("helper", "1")), r.Unclaimed(mt.ConfigMap("stays", "1")), r.Unclaimed(mt.ConfigMap("never", "1"))
	job, crd := r.Unclaimed(mt.Job("name: job", "app")), r.Unclaimed(r.CRD("size", "v1"))
	hooks := func() *modulev1.Command {
		return r.Command(mt.Hooks("pre-install",
			mt.Hook(crd, "before-hook-creation", "hook-succeeded"), mt.Hook(r.Unclaimed(r.Widget("v1", "size"))),
			mt.Hook(helper, "hook-succeeded"), mt.Hook(stays, "hook-failed"), mt.Hook(job, "hook-failed"), mt.Hook(never)))
	}
	cmd := hooks()
	call := r.Start(cmd)
	r.Appears(job)
	r.WantField(helper, `.metadata.annotations.flotilla\.sh/operation`, cmd.GetOperationId())
	r.Finish(job, false)
	r.Mentions(mt.Runs(call.Fails(problem.HookFailed, "pre-install hook job")), "widget succeeded, helper succeeded, stays succeeded, job failed")
	r.WantGone(helper, job, never)
	crdUID, staysUID, widgetUID := r.Appears(crd), r.Appears(stays), r.Appears(r.Unclaimed(r.Widget("v1", "size")))

	call = r.Start(hooks())
	r.Finish(job, true)
	r.Want("the inventory", mt.Names(call.OK().GetInventory()), "")
	r.WantGone(helper)
	r.WantField(job, ".status.succeeded", "1")
	r.WantField(crd, ".metadata.uid", crdUID)
	r.WantField(stays, ".metadata.uid", staysUID)
	r.Want("the widget is new", r.Appears(r.Unclaimed(r.Widget("v1", "size"))) != widgetUID, "true")
}

func TestAJobThatTimedOutIsReplaced(t *testing.T) {
	r := newRelease(t)
	cmd := r.Command(mt.Hooks("pre-upgrade", mt.Hook(r.Unclaimed(mt.Job("name: job", "old")), "hook-succeeded")))
	cmd.Timeout = durationpb.New(300 * time.Millisecond)
	r.Fails(cmd, problem.HookFailed, "timed out")

	job := r.Unclaimed(mt.Job("name: job", "new"))
	call := r.Start(r.Command(mt.Hooks("pre-upgrade", mt.Hook(job, "hook-succeeded"))))
	r.Eventually("the new Job exists", func() bool { return r.Field(job, "..image") == "new" })
	r.Finish(job, true)
	call.OK()
	r.WantGone(job)
}

func TestAHookRunsAtEachOfItsEvents(t *testing.T) {
	r := newRelease(t)
	job := r.Unclaimed(mt.Job("name: job", "app"))
	call := r.Start(r.Command(mt.Hooks("pre-install", mt.Hook(job)), mt.Hooks("post-install", mt.Hook(job))))
	first := r.Appears(job)
	r.Finish(job, true)
	r.Eventually("it runs again", func() bool { uid := r.Field(job, ".metadata.uid"); return uid != first && uid != "absent" })
	r.Finish(job, true)
	r.Want("the runs", mt.Runs(call.OK()), "job succeeded, job succeeded")
}

func TestHooksWithGeneratedNames(t *testing.T) {
	r := newRelease(t)
	note := r.Unclaimed("{apiVersion: v1, kind: ConfigMap, metadata: {generateName: note-}}")
	run := func(release *mt.Release, policy string) int {
		r.Mentions(mt.Runs(release.OK(release.Command(mt.Hooks("pre-upgrade", mt.Hook(note, policy))))), "note-")
		notes, err := r.Collection(note).List(t.Context(), metav1.ListOptions{})
		r.Check(err)
		return len(notes.Items)
	}
	r.Want("how many there are after each run", []int{
		run(r, "hook-succeeded"), run(r, "hook-failed"), run(r, "hook-failed"), run(r, "before-hook-creation"), run(r.Neighbour("other"), "before-hook-creation"),
	}, "[0 1 2 1 2]")
}

func TestAHookLeavesOthersObjectsAlone(t *testing.T) {
	r := newRelease(t)
	other := r.Neighbour("other")
	theirs, job := other.Object(mt.ConfigMap("theirs", "1")), r.Unclaimed(mt.Job("name: job", "mine"))
	other.OK(other.Upgrade(theirs))
	r.Put(job)
	r.Fails(r.Command(mt.Hooks("test", mt.Hook(r.Unclaimed(mt.ConfigMap("theirs", "2")), "before-hook-creation", "hook-failed"))), problem.HookFailed, "belongs to release")
	r.Fails(r.Command(mt.Hooks("test", mt.Hook(r.Unclaimed(mt.Job("name: job", "hook")), "hook-failed"))), problem.HookFailed, "not a hook")
	r.WantField(theirs, ".data.value", "1")
	r.WantField(job, "..image", "mine")
}

func TestObjectsAreJudgedAgainAfterPreHooks(t *testing.T) {
	r := newRelease(t)
	same, old := r.Object(mt.ConfigMap("same", "1")), r.Object(mt.Deployment("web", "old", "", ""))
	r.OK(r.Upgrade(same, r.Object(mt.ConfigMap("edited", "1")), old))
	edited, job := r.Object(mt.ConfigMap("edited", "2")), r.Unclaimed(mt.Job("name: job", "app"))
	upgrade := func(web string) *modulev1.Command {
		return r.Command(mt.Check(true), mt.Hooks("pre-upgrade", mt.Hook(job, "hook-succeeded")), mt.Apply(same, edited), mt.Apply(r.Object(web)))
	}
	r.Want("hooks before an unknown field", mt.Runs(r.Fails(upgrade(mt.Deployment("web", "old", "colour: red", "")), problem.Rejected)), "")

	call := r.Start(upgrade(mt.Deployment("web", "new", "", "")))
	r.Finish(job, true)
	call.Fails(problem.Rejected, "spec.selector")
	r.WantField(edited, ".data.value", "1")

	call = r.Start(upgrade(mt.Deployment("web", "new", "", "")))
	r.Appears(job)
	r.Remove(old)
	r.Remove(same)
	r.Finish(job, true)
	r.Want("the actions", mt.Actions(call.OK()), "created same, created web, updated edited")
}

func TestCancellingStopsAPodAndCleansUp(t *testing.T) {
	r := newRelease(t)
	helper := r.Unclaimed(mt.ConfigMap("helper", "1"))
	pod := r.Unclaimed("{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}")
	cmd := r.Command(mt.Hooks("test", mt.Hook(helper, "hook-succeeded"), mt.Hook(pod)))
	r.Send(r.Cluster.Test, cmd).Reaches("waiting 0/1")
	cmd = r.Again(cmd)
	cmd.Cancel = true
	r.Want("the runs", mt.Runs(r.Send(r.Cluster.Test, cmd).Fails(problem.Cancelled)), "helper succeeded, probe failed")
	r.WantField(pod, ".spec.activeDeadlineSeconds", "1")
	r.WantGone(helper)
}
