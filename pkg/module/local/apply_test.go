package local_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestAnUpgradeCostsRequestsByKindsAndChanges(t *testing.T) {
	r := newRelease(t)
	requests := recorded(r)
	var objects []*modulev1.Object
	for i := range 100 {
		name := fmt.Sprint("n", i)
		objects = append(objects, r.Object(mt.ConfigMap(name, "1")), r.Object(mt.Deployment(name, name, "", "")))
	}
	r.OK(r.Upgrade(objects...))
	// None of these is drift.
	r.Edit(objects[1], "{status: {replicas: 1, observedGeneration: 1}}", "status")
	r.Edit(objects[3], "{spec: {replicas: 4}}")
	r.Edit(objects[2], "{metadata: {labels: {team: blue}}}")

	requests()
	objects[0] = r.Object(mt.ConfigMap("n0", "2"))
	r.Want("unchanged", r.OK(r.Upgrade(objects...)).GetUnchanged(), "199")
	r.Want("the requests", strings.Join(requests(), ", "), "GET configmaps, GET deployments, PATCH configmaps/n0, TRY configmaps/n0")
}

func TestDriftIsPutRight(t *testing.T) {
	r := newRelease(t)
	var objects []*modulev1.Object
	for _, name := range []string{"edited", "emptied", "deleted", "replaced", "by-helm", "unmanaged"} {
		objects = append(objects, r.Object(mt.ConfigMap(name, "chart")))
	}
	web := r.Object(mt.Deployment("web", "web", "replicas: 2", ""))
	r.OK(r.Upgrade(append(objects, web)...))
	r.Edit(objects[0], "{data: {value: mine}}")
	r.Edit(objects[1], "{data: null}")
	r.Remove(objects[2])
	r.Remove(objects[3])
	r.Put(r.Unclaimed(mt.ConfigMap("replaced", "mine")))
	_, err := r.Collection(objects[4]).Patch(t.Context(), "by-helm", types.ApplyPatchType,
		r.Object(mt.ConfigMap("by-helm", "mine")).GetContent().GetData(), metav1.PatchOptions{FieldManager: "helm"})
	r.Check(err)
	r.Edit(objects[5], "{metadata: {managedFields: [{}]}, data: {value: mine}}")
	r.Edit(web, "{spec: {replicas: 7}}", "scale")

	r.Want("the actions", mt.Actions(r.OK(r.Upgrade(append(objects, web)...))),
		"created deleted, updated by-helm, updated edited, updated emptied, updated replaced, updated unmanaged, updated web")
	for _, o := range objects {
		r.WantField(o, ".data.value", "chart")
	}
	r.WantField(web, ".spec.replicas", "2")
}

func TestWhatAFailedCommandWroteIsNotSkipped(t *testing.T) {
	r := newRelease(t)
	good := r.Object(mt.ConfigMap("a", "good"))
	r.OK(r.Upgrade(good))
	r.Fails(r.Upgrade(r.Object(mt.ConfigMap("a", "bad")), r.Object(mt.ConfigMap("b", "new")), r.Object(mt.ConfigMap("C", ""))), problem.Rejected)
	r.Want("the inventory", mt.Names(r.Inventory), "a, b")
	r.Want("the actions", mt.Actions(r.OK(r.Upgrade(good))), "deleted b, updated a")
}

func TestGetsStandInForAForbiddenList(t *testing.T) {
	r := newRelease(t)
	r.Cluster = restricted(r, `{apiGroups: [""], resources: [secrets], verbs: ["*"]}, {apiGroups: ["", apps], resources: ["*"], verbs: [get, create, patch, delete]}`)
	a, b := r.Object(mt.ConfigMap("a", "1")), r.Object(mt.ConfigMap("b", "1"))
	r.OK(r.Upgrade(a, b, r.Object(mt.Deployment("web", "web", "replicas: 1", ""))))
	r.Want("the upgrade", mt.Actions(r.OK(r.Upgrade(a, b, r.Object(mt.Deployment("web", "web", "replicas: 2", ""))))), "updated web")
	r.Want("the uninstall", mt.Actions(r.OK(r.Upgrade())), "deleted a, deleted b, deleted web")
}

func TestAdoptedObjects(t *testing.T) {
	r := newRelease(t)
	wanted, same, unwanted := r.Object(mt.ConfigMap("helm3", "2")), r.Object(mt.ConfigMap("same", "1")), r.Unclaimed(mt.ConfigMap("unwanted", "1"))
	r.PutAs("helm", r.Unclaimed("{apiVersion: v1, kind: ConfigMap, metadata: {name: helm3}, data: {value: '1', dropped: x}}"))
	r.PutAs("helm", same)
	r.Put(unwanted)
	// Helm 4 applies stringData as it is.
	secret := r.Object("{apiVersion: v1, kind: Secret, metadata: {name: helm4}, stringData: {kept: a}}")
	_, err := r.Collection(secret).Patch(t.Context(), "helm4", types.ApplyPatchType,
		[]byte("{apiVersion: v1, kind: Secret, metadata: {name: helm4}, stringData: {kept: a, dropped: b}}"), metav1.PatchOptions{FieldManager: "helm"})
	r.Check(err)
	r.Inventory = &modulev1.Inventory{}
	for _, o := range []*modulev1.Object{wanted, same, unwanted, secret} {
		r.Inventory.Items = append(r.Inventory.Items, &modulev1.Item{Ref: o.GetRef(), Version: "v1"})
	}

	cmd := r.Upgrade(wanted, same, secret)
	cmd.Options.RefuseConflicts = true
	preview, err := r.Cluster.DryRun(t.Context(), cmd)
	r.Check(err)
	const actions = "deleted unwanted, updated helm3, updated helm4"
	r.Want("the preview", mt.Actions(preview), actions)
	r.Want("the actions", mt.Actions(r.OK(cmd)), actions)
	r.WantField(wanted, ".data", `{"value":"2"}`)
	r.WantField(wanted, ".metadata.managedFields[*].operation", "Apply")
	r.WantField(secret, ".data", `{"kept":"YQ=="}`)
}

func TestDuplicateListKeys(t *testing.T) {
	r := newRelease(t)
	const container = ".spec.template.spec.containers[0]"
	web := r.Object(mt.Deployment("web", "web", "minReadySeconds: 5", "env: [{name: A, value: '1'}, {name: A, value: '2'}]"))
	r.Mentions(strings.Join(r.OK(r.Upgrade(web)).GetWarnings(), "\n"), `env: duplicate entries for key [name="A"]`)
	r.WantField(web, container+".env[*].value", "1 2")
	r.Want("unchanged", r.OK(r.Upgrade(web)).GetUnchanged(), "1")

	r.Edit(web, "{metadata: {annotations: {note: mine}}, spec: {replicas: 4}}")
	r.OK(r.Upgrade(r.Object(mt.Deployment("web", "web", "", "ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80}]"))))
	r.WantField(web, container+".ports[*].name", "http metrics")
	r.WantField(web, container+".env", "")
	r.WantField(web, ".spec.minReadySeconds", "")
	r.WantField(web, ".spec.replicas", "4")
	r.WantField(web, ".metadata.annotations.note", "mine")

	r.OK(r.Upgrade(r.Object(mt.Deployment("web", "web", "", "ports: [{name: http, containerPort: 80}]"))))
	r.WantField(web, container+".ports[*].name", "http")
	r.OK(r.Upgrade(web))
	r.WantField(web, container+".env[*].value", "1 2")
	r.WantField(web, container+".ports", "")
}

func TestADefaultThatAChangeRulesOutIsRemoved(t *testing.T) {
	r := newRelease(t)
	r.OK(r.Upgrade(r.Object(mt.Deployment("web", "web", "", ""))))
	web := r.Object(mt.Deployment("web", "web", "strategy: {type: Recreate}", ""))
	r.OK(r.Upgrade(web))
	r.WantField(web, ".spec.strategy", `{"type":"Recreate"}`)
	r.Fails(r.Upgrade(r.Object(mt.Deployment("web", "web", "strategy: {type: Recreate, rollingUpdate: {maxSurge: 1}}", ""))), problem.Rejected, "rollingUpdate")
	r.OK(r.Upgrade(r.Object(mt.Deployment("web", "web", "", ""))))
	r.WantField(web, ".spec.strategy.type", "RollingUpdate")
}

func TestAutoscaledReplicas(t *testing.T) {
	r := newRelease(t)
	const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	hpa, web := r.Object(autoscaler), r.Object(mt.Deployment("web", "web", "replicas: 3", "args: [last]"))
	r.OK(r.Upgrade(web))
	r.OK(r.Upgrade(r.Object(mt.Deployment("web", "web", "", "")), hpa))
	r.WantField(web, ".spec.replicas", "3")

	r.Edit(web, "{spec: {replicas: 5}}", "scale")
	for i, replace := range []bool{false, true} {
		cmd := r.Upgrade(r.Object(mt.Deployment("web", "web", "replicas: 3", fmt.Sprintf("args: [n%d]", i))), hpa)
		cmd.Options.RefuseConflicts, cmd.Options.ForceReplace = !replace, replace
		r.OK(cmd)
		r.WantField(web, ".spec.replicas", "5")
	}
	r.OK(r.Upgrade(web, hpa))
	r.Want("a repeat", mt.Actions(r.OK(r.Upgrade(web, hpa))), "")
	r.OK(r.Upgrade(web))
	r.WantField(web, ".spec.replicas", "3")

	r.Put(r.Unclaimed(autoscaler))
	r.Edit(web, "{spec: {replicas: 8}}", "scale")
	r.OK(r.Upgrade(web))
	r.WantField(web, ".spec.replicas", "8")
}

func TestAnAutoscalerThatAppearsDuringTheHooksCounts(t *testing.T) {
	r := newRelease(t)
	hpa := r.Object(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`)
	web := r.Object(mt.Deployment("web", "web", "replicas: 3", ""))
	r.OK(r.Upgrade(web))
	r.Edit(web, "{spec: {replicas: 5}}", "scale")
	r.OK(r.Command(mt.Check(true), mt.Hooks("pre-upgrade", mt.Hook(hpa)), mt.Apply(web)))
	r.WantField(web, ".spec.replicas", "5")
}

func TestGeneratedNames(t *testing.T) {
	r := newRelease(t)
	job := r.Object(mt.Job("generateName: once-", "app"))
	r.OK(r.Upgrade(job, job))
	first := mt.Names(r.Inventory)
	r.OK(r.Upgrade(job))
	jobs, err := r.Collection(job).List(t.Context(), metav1.ListOptions{})
	r.Check(err)
	r.Want("the Jobs", len(jobs.Items), "1")
	r.Want("the inventory", mt.Names(r.Inventory), jobs.Items[0].GetName())
	r.Want("the first two", strings.Count(first, "once-"), "2")
	r.Want("one of them stayed", strings.Contains(first, jobs.Items[0].GetName()), "false")
}

func TestACRDAndItsResourceInOnePlan(t *testing.T) {
	r := newRelease(t)
	upgrade := func(crd, widget string) *modulev1.Command {
		return r.Command(mt.Check(true), mt.Apply(r.Object(crd)), mt.Apply(r.Object(widget)))
	}
	r.OK(upgrade(r.CRD("size", "v1"), r.Widget("v1", "size")))
	widget := r.Object(r.Widget("v1", "size"))
	uid := r.Field(widget, ".metadata.uid")
	r.Want("wrote", r.Fails(upgrade(r.CRD("size", "v1"), r.Widget("v1", "colour")), problem.Rejected, "spec.colour").GetWrote(), "false")
	r.OK(upgrade(r.CRD("colour", "v1"), r.Widget("v1", "colour")))
	r.OK(upgrade(r.CRD("colour", "v1", "v2"), r.Widget("v2", "colour")))
	r.WantField(widget, ".metadata.uid", uid)
}

func TestPreflightStopsOnlyForCertainFailures(t *testing.T) {
	r := newRelease(t)
	binding := func(role string) *modulev1.Object {
		return r.Object("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {kind: Role, name: " + role + "}}")
	}
	service := func(spec string) *modulev1.Object {
		return r.Object("{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 80}], " + spec + "}}")
	}
	set := func(service string) *modulev1.Object {
		return r.Object(strings.Replace(mt.Deployment("set", "set", "serviceName: "+service, ""), "Deployment", "StatefulSet", 1))
	}
	frozen := func(value string) *modulev1.Object {
		return r.Object("{apiVersion: v1, kind: Secret, metadata: {name: frozen}, immutable: true, stringData: {key: " + value + "}}")
	}
	r.OK(r.Upgrade(binding("old"), service(""), set("old"), frozen("old"), r.Object(mt.Job("name: job", "old"))))
	changed := []*modulev1.Object{binding("new"), service("clusterIP: None"), set("new"), frozen("new"), r.Object(mt.Job("name: job", "new"))}
	result := r.Fails(r.Upgrade(changed...), problem.Rejected)
	r.Want("immutable fields", strings.Count(result.GetProblem().GetMessage(), "--recreate-immutable"), "5")
	r.Want("wrote", result.GetWrote(), "false")
	cmd := r.Upgrade(changed...)
	cmd.Options.RecreateImmutable = true
	r.Want("recreated", strings.Count(mt.Actions(r.OK(cmd)), "recreated"), "5")

	// The dry run of this Pod is refused, as its priority class does not exist yet.
	class := r.Object("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: " + r.Namespace + "}, value: 1}")
	pod := r.Object("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {priorityClassName: " + r.Namespace + ", containers: [{name: c, image: app}]}}")
	pause := r.Unclaimed(mt.Job("name: pause", "app"))
	call := r.Start(r.Command(mt.Check(true), mt.Apply(class), mt.Hooks("pause", mt.Hook(pause)), mt.Apply(pod)))
	r.Finish(pause, true)
	call.OK()
}

func TestWhatIsNeverRecreated(t *testing.T) {
	r := newRelease(t)
	claim := func(mode string) *modulev1.Object {
		return r.Object("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [" + mode + "], resources: {requests: {storage: 1Gi}}}}")
	}
	web, kept := r.Object(mt.Deployment("web", "old", "", "")), r.Object(mt.Deployment("kept", "old", "", ""))
	r.OK(r.Upgrade(claim("ReadWriteOnce"), web, kept))
	r.Edit(kept, "{metadata: {annotations: {helm.sh/resource-policy: keep}}}")
	cmd := r.Command(mt.Apply(claim("ReadWriteMany"), r.Object(mt.Deployment("web", "new", "replicas: -1", "")), r.Object(mt.Deployment("kept", "new", "", ""))))
	cmd.Options.RecreateImmutable = true
	r.Fails(cmd, problem.Rejected, "what it holds would go with it", "invalid besides", "resource policy is keep")
	r.WantField(claim("ReadWriteOnce"), ".spec.accessModes[0]", "ReadWriteOnce")
	r.WantField(web, ".spec.selector.matchLabels.app", "old")
	r.WantField(kept, ".spec.selector.matchLabels.app", "old")
}

func TestRefusalsHoldNoSecretData(t *testing.T) {
	r := newRelease(t)
	for _, fields := range []string{
		"data: {key: 987654321}", "data: {key: [987654321]}", "data: '987654321'", "data: {key: '987654321!'}",
		"stringData: {key: '987654321'}, colour: red", "stringData: {'bad key': '987654321'}",
		"type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: 'x987654321'}",
	} {
		for _, replace := range []bool{false, true} {
			cmd := r.Upgrade(r.Object("{apiVersion: v1, kind: Secret, metadata: {name: key}, " + fields + "}"))
			cmd.Options.ForceReplace = replace
			if said := r.Fails(cmd, problem.Rejected, "Secret").String(); strings.Contains(said, "987654321") || strings.Contains(said, "OTg3NjU0MzIx") {
				t.Errorf("%s: the result holds the data: %s", fields, said)
			}
		}
	}
}

func TestPlansThatAreRefused(t *testing.T) {
	r := newRelease(t)
	a := r.Object(mt.ConfigMap("a", "1"))
	r.Fails(r.Command(mt.Check(false), mt.Apply(a), mt.Apply(r.Object(mt.ConfigMap("a", "2")))), problem.Chart, "twice")
	r.Fails(r.Command(mt.Apply(a), &modulev1.Step{Name: "levitate"}), problem.Invalid, "levitate", "upgrade the agent")
	r.Fails(r.Upgrade(a, r.Object("{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: nowhere}}")), problem.NotFound, "nowhere")
	r.Fails(r.Upgrade(a, r.Object(mt.ConfigMap("b/c", "1"))), problem.Chart, "b/c", "may not contain '/'")
	r.WantGone(a)
}
