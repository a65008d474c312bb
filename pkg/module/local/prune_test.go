package local_test

import (
	"fmt"
	"testing"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestPruneLooksAtTheLiveObject(t *testing.T) {
	r := newRelease(t)
	var objects []*modulev1.Object
	for _, name := range []string{"kept", "not-kept", "disowned", "replaced", "gone"} {
		objects = append(objects, r.Object(mt.ConfigMap(name, "1")))
	}
	r.OK(r.Upgrade(objects...))
	r.Edit(objects[0], "{metadata: {annotations: {helm.sh/resource-policy: keep}}}")
	r.Edit(objects[1], "{metadata: {annotations: {helm.sh/resource-policy: delete}}}")
	r.Edit(objects[2], "{metadata: {annotations: null}}")
	r.Remove(objects[3])
	r.Put(r.Unclaimed(mt.ConfigMap("replaced", "mine")))
	r.Remove(objects[4])

	r.Want("the actions", mt.Actions(r.OK(r.Upgrade())), "deleted gone, deleted not-kept, kept disowned, kept kept, kept replaced")
	r.Want("the inventory", mt.Names(r.Inventory), "")
	r.WantField(objects[0], ".data.value", "1")
	r.WantField(objects[3], ".data.value", "mine")
	r.WantGone(objects[1])
}

func TestPruneSparesAnObjectThatTookTheName(t *testing.T) {
	r := newRelease(t)
	a := r.Object(mt.ConfigMap("a", "1"))
	r.OK(r.Upgrade(a))
	slow, await, release := stalled(r, "a")
	call := r.Send(slow.Delete, r.Upgrade())
	await()
	r.Remove(a)
	r.Put(r.Unclaimed(mt.ConfigMap("a", "mine")))
	release()
	call.OK()
	r.WantField(a, ".data.value", "mine")
}

func TestPruneGoesOnPastFailures(t *testing.T) {
	r := newRelease(t)
	r.OK(r.Upgrade(r.Object(mt.ConfigMap("deletable", "1")), r.Object(mt.Deployment("readable", "web", "", "")), r.Object(mt.Job("name: hidden", "app"))))
	limited := restricted(r, `{apiGroups: [""], resources: ["*"], verbs: ["*"]}, {apiGroups: [apps], resources: ["*"], verbs: [get]}`)
	prune := mt.Prune(r.Inventory.GetItems()[1:]...)
	prune.GetPrune().Tiers = append(prune.GetPrune().Tiers, &modulev1.Inventory{Items: r.Inventory.GetItems()[:1]})

	result := r.Send(limited.Delete, r.Command(prune)).Fails(problem.PermissionDenied, "deleting Deployment", "reading Job")
	r.Want("the actions", mt.Actions(result), "deleted deletable, failed hidden, failed readable")
	r.Want("the inventory", mt.Names(r.Inventory), "hidden, readable")
	r.Want("a repeat", mt.Actions(r.OK(r.Upgrade())), "deleted hidden, deleted readable")
}

func TestPruneOfAVersionThatIsNotServed(t *testing.T) {
	r := newRelease(t)
	crd := r.Object(r.CRD("size", "v1", "v1beta1"))
	r.OK(r.Command(mt.Apply(crd), mt.Apply(r.Object(r.Widget("v1beta1", "size")))))
	widget := r.Inventory.GetItems()[1]
	r.OK(r.Command(mt.Apply(r.Object(r.CRD("size", "v1"))), mt.Prune(widget)))
	r.WantGone(r.Object(r.Widget("v1", "size")))

	r.Remove(crd)
	r.Eventually("the CRD is gone", func() bool { return r.Live(crd) == nil })
	r.Want("with no such kind", mt.Actions(r.OK(r.Command(mt.Prune(widget)))), "deleted widget")
}

func TestPartialDiscovery(t *testing.T) {
	r := newRelease(t)
	dead := r.Unclaimed(fmt.Sprintf(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.%s.example.com}, spec: {group: %[1]s.example.com,
  version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: %[1]s, name: none}}}`, r.Namespace))
	r.Put(dead)
	defer r.Remove(dead)
	r.Eventually("its discovery fails", func() bool {
		inspection, err := r.Cluster.Inspect(t.Context(), &modulev1.InspectRequest{Release: r.Ref, Capabilities: true})
		r.Check(err)
		return len(inspection.GetCapabilities().GetUnavailable()) > 0
	})
	r.OK(r.Upgrade(r.Object(mt.ConfigMap("unrelated", "1"))))

	r.Inventory.Items = append(r.Inventory.Items, &modulev1.Item{Ref: r.Object(r.Widget("v1", "size")).GetRef(), Version: "v1"})
	r.Want("the actions", mt.Actions(r.Fails(r.Upgrade(), problem.Rejected, "APIService")), "deleted unrelated, failed widget")
	r.Want("the inventory", mt.Names(r.Inventory), "widget")
}
