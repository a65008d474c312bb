package conformance

import (
	"strings"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func forceReplace(r *mt.Release) {
	settings := r.Object(mt.ConfigMap("settings", "1"))
	r.OK(r.Upgrade(settings))
	r.Edit(settings, "{data: {extra: mine}}")
	r.OK(r.Upgrade(r.Object(mt.ConfigMap("settings", "2"))))
	r.WantField(settings, ".data", `{"extra":"mine","value":"2"}`)

	cmd := r.Upgrade(r.Object(mt.ConfigMap("settings", "2")))
	cmd.Options.ForceReplace = true
	r.Want("the actions", mt.Actions(r.OK(cmd)), "updated settings")
	r.WantField(settings, ".data", `{"value":"2"}`)
}

func refuseConflicts(r *mt.Release) {
	settings := r.Object(mt.ConfigMap("settings", "1"))
	r.OK(r.Upgrade(settings))
	r.Edit(settings, "{data: {value: mine}}")
	for _, preflight := range []bool{true, false} {
		cmd := r.Command(mt.Check(preflight), mt.Apply(settings))
		cmd.Options.RefuseConflicts = true
		r.Fails(cmd, problem.Conflict, "settings", ".data.value (kubectl)", "--force-conflicts")
		r.WantField(settings, ".data.value", "mine")
	}
	r.Want("the fields taken", r.OK(r.Upgrade(settings)).GetObjects()[0].GetFieldsTaken(), "[.data.value (kubectl)]")
	r.WantField(settings, ".data.value", "1")
}

func takeOwnership(r *mt.Release) {
	other := r.Neighbour("other")
	other.OK(other.Upgrade(other.Object(mt.ConfigMap("theirs", "old"))))
	r.Put(r.Unclaimed(mt.ConfigMap("nobodys", "old")))
	free, theirs, nobodys := r.Object(mt.ConfigMap("free", "new")), r.Object(mt.ConfigMap("theirs", "new")), r.Object(mt.ConfigMap("nobodys", "new"))

	result := r.Fails(r.Upgrade(free, theirs, nobodys), problem.Ownership, "theirs belongs to release other", "nobodys exists", "--take-ownership")
	r.Want("wrote", result.GetWrote(), "false")
	r.Want("the inventory", mt.Names(r.Inventory), "")
	r.WantGone(free)

	cmd := r.Upgrade(free, theirs, nobodys)
	cmd.Options.TakeOwnership = true
	r.Want("the actions", mt.Actions(r.OK(cmd)), "created free, updated nobodys, updated theirs")
	r.Want("the other's uninstall", mt.Actions(other.OK(other.Upgrade())), "kept theirs")
	r.WantField(theirs, ".data.value", "new")
}

func recreateImmutable(r *mt.Release) {
	settings, web := r.Object(mt.ConfigMap("settings", "2")), r.Object(mt.Deployment("web", "new", "", ""))
	r.OK(r.Upgrade(r.Object(mt.ConfigMap("settings", "1")), r.Object(mt.Deployment("web", "old", "", ""))))
	r.Want("wrote", r.Fails(r.Upgrade(settings, web), problem.Rejected, "spec.selector", "--recreate-immutable").GetWrote(), "false")
	r.WantField(settings, ".data.value", "1")

	cmd := r.Upgrade(settings, web)
	cmd.Options.RecreateImmutable = true
	r.Want("the actions", mt.Actions(r.OK(cmd)), "recreated web, updated settings")
	r.WantField(web, ".spec.selector.matchLabels.app", "new")
}

func cleanupOnFail(r *mt.Release) {
	r.OK(r.Upgrade(r.Object(mt.ConfigMap("old", "1"))))
	old, added := r.Object(mt.ConfigMap("old", "2")), r.Object(mt.ConfigMap("added", "1"))
	cmd := r.Command(mt.Check(true), mt.Apply(old, added), mt.Apply(r.Object(mt.Deployment("web", "web", "replicas: -1", ""))))
	cmd.Options.CleanupOnFail = true
	r.Want("the actions", mt.Actions(r.Fails(cmd, problem.Rejected, "spec.replicas")), "deleted added, failed web, updated old")
	r.Want("the inventory", mt.Names(r.Inventory), "old")
	r.WantField(old, ".data.value", "2")
	r.WantGone(added)
}

func skipValidation(r *mt.Release) {
	r.Fails(r.Upgrade(r.Object(mt.Deployment("web", "web", "colour: red", ""))), problem.Rejected, "unknown field spec.colour")
	for _, replicas := range []string{"2", "3"} {
		web := r.Object(mt.Deployment("web", "web", "colour: red, replicas: "+replicas, ""))
		cmd := r.Upgrade(web)
		cmd.Options.SkipValidation = true
		r.Mentions(strings.Join(r.OK(cmd).GetWarnings(), "\n"), "spec.colour")
		r.WantField(web, ".spec.replicas", replicas)
	}
}

func restart(r *mt.Release) {
	const annotation = `.spec.template.metadata.annotations.kubectl\.kubernetes\.io/restartedAt`
	same, changed := r.Object(mt.Deployment("same", "same", "", "")), r.Object(mt.Deployment("changed", "changed", "", "args: [new]"))
	r.OK(r.Upgrade(same, r.Object(mt.Deployment("changed", "changed", "", ""))))
	added := r.Object(mt.Deployment("added", "added", "", ""))
	cmd := r.Command(mt.Check(true), mt.Apply(same, changed, added), &modulev1.Step{Work: &modulev1.Step_Restart{
		Restart: &modulev1.Restart{Workloads: []*flotillav1.ObjectRef{same.GetRef(), changed.GetRef(), added.GetRef()}},
	}})
	cmd.Options.RecreatePods = true
	r.Want("the actions", mt.Actions(r.OK(cmd)), "created added, restarted same, updated changed")
	stamp := r.Field(same, annotation)
	r.Mentions(stamp, "T")
	r.WantField(changed, annotation, "")

	r.OK(r.Upgrade(r.Object(mt.Deployment("same", "same", "replicas: 2", ""))))
	r.WantField(same, annotation, stamp)
}

func createNamespace(r *mt.Release) {
	r.MoveTo(r.Namespace + "-new")
	settings := r.Object(mt.ConfigMap("settings", "1"))
	r.Want("wrote", r.Fails(r.Upgrade(settings), problem.NotFound, r.Namespace, "--create-namespace").GetWrote(), "false")

	create := &modulev1.Step{Work: &modulev1.Step_CreateNamespace{CreateNamespace: &modulev1.CreateNamespace{}}}
	for range 2 {
		r.OK(r.Command(mt.Check(true), create, mt.Apply(settings)))
		r.Want("the inventory", mt.Names(r.Inventory), "settings")
	}
}

func crds(r *mt.Release) {
	old, next := []*modulev1.Object{r.Unclaimed(r.CRD("size", "v1"))}, []*modulev1.Object{r.Unclaimed(r.CRD("colour", "v1", "v2"))}
	upgrade := func(crds *modulev1.InstallCrds, widget string) string {
		r.Helper()
		return strings.Join(r.OK(r.Command(mt.Check(true), mt.CRDs(crds), mt.Apply(r.Object(widget)))).GetWarnings(), "\n")
	}
	r.Want("warnings", upgrade(&modulev1.InstallCrds{Create: old}, r.Widget("v1", "size")), "")
	r.Want("warnings", upgrade(&modulev1.InstallCrds{Compare: old}, r.Widget("v1", "size")), "")
	r.Mentions(upgrade(&modulev1.InstallCrds{Create: next}, r.Widget("v1", "size")), next[0].GetRef().GetName(), "--upgrade-crds")
	r.WantField(old[0], ".spec.versions[*].name", "v1")

	r.Want("warnings", upgrade(&modulev1.InstallCrds{Create: next, Upgrade: true}, r.Widget("v1", "colour")), "")
	r.WantField(old[0], ".spec.versions[*].name", "v1 v2")
	r.Want("the inventory", mt.Names(r.Inventory), "widget")
}

// Without a garbage collector, the finalizer of each policy stays to be seen.
func cascade(r *mt.Release) {
	for policy, finalizer := range map[flotillav1.Cascade]string{
		flotillav1.Cascade_CASCADE_FOREGROUND: "foregroundDeletion",
		flotillav1.Cascade_CASCADE_ORPHAN:     "orphan",
	} {
		settings := r.Object(mt.ConfigMap("settings", "1"))
		r.OK(r.Upgrade(settings))
		prune := mt.Prune(r.Inventory.GetItems()...)
		prune.GetPrune().Cascade, prune.GetPrune().Wait = policy, true
		call := r.Send(r.Cluster.Delete, r.Command(prune))
		call.Reaches("waiting 0/1")
		r.WantField(settings, ".metadata.finalizers[0]", finalizer)
		r.Edit(settings, "{metadata: {finalizers: null}}")
		r.Want("the inventory", mt.Names(call.OK().GetInventory()), "")
	}
}
