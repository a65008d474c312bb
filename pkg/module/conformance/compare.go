package conformance

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const autoscalerOfWeb = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: scaler},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`

func secretWith(entries string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {" + entries + "}}"
}

// compared dry-runs a command, which must pass its checks.
func compared(r *mt.Release, cmd *modulev1.Command, how *modulev1.Compare) *modulev1.Result {
	r.Helper()
	cmd = proto.CloneOf(cmd)
	cmd.Compare = how
	result, err := r.Cluster.DryRun(r.Context(), cmd)
	r.Check(err)
	r.Check(problem.FromProto(result.GetProblem()))
	return result
}

// refusal returns the fault that a comparison finds in a command.
func refusal(r *mt.Release, cmd *modulev1.Command) string {
	r.Helper()
	cmd = proto.CloneOf(cmd)
	cmd.Compare = &modulev1.Compare{}
	result, err := r.Cluster.DryRun(r.Context(), cmd)
	r.Check(err)
	return result.GetProblem().GetMessage()
}

// changes returns a result's diffs, as `updated a: data.value "1">"2" by kubectl; deleted b`.
func changes(result *modulev1.Result) string {
	var lines []string
	for _, diff := range result.GetDiffs() {
		line := strings.ToLower(strings.TrimPrefix(diff.GetAction().String(), "ACTION_")) + " " + diff.GetRef().GetName()
		for _, field := range diff.GetFields() {
			if diff.GetAction() == flotillav1.Action_ACTION_CREATED {
				break
			}
			line += fmt.Sprintf(": %s %s>%s", field.GetPath(), field.GetBefore(), field.GetAfter())
			if field.GetManager() != "" {
				line += " by " + field.GetManager()
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

// foretold checks a command's diffs, and then that it does to each object what they said.
func foretold(r *mt.Release, cmd *modulev1.Command, want string) *modulev1.Result {
	r.Helper()
	result := compared(r, cmd, &modulev1.Compare{})
	r.Want("the diffs", changes(result), want)
	r.Want("what was done", mt.Actions(r.OK(cmd)), mt.Actions(result))
	return result
}

func diffs(r *mt.Release) {
	web := r.Object(mt.Deployment("web", "web", "", "env: [{name: A, value: a}], resources: {limits: {cpu: 0.5}}"))
	same, edited, held := r.Object(mt.ConfigMap("same", "1")), r.Object(mt.ConfigMap("edited", "1")), r.Object(mt.ConfigMap("held", "1"))
	first := []*modulev1.Object{web, same, edited, held, r.Object(mt.ConfigMap("old", "1"))}
	result := foretold(r, r.Upgrade(first...), "created web; created same; created edited; created held; created old")
	r.Mentions(prototext.Format(result.GetDiffs()[1]), "data", "value")
	r.Want("the diffs of an unchanged release", changes(compared(r, r.Upgrade(first...), &modulev1.Compare{})), "")
	unknown := r.Upgrade(first...)
	unknown.Inventory = nil
	r.Want("the diffs when nothing is known of it", changes(compared(r, unknown, &modulev1.Compare{})), "")

	r.Edit(edited, "{data: {value: mine, other: stays}}")
	r.Edit(held, "{metadata: {annotations: {helm.sh/resource-policy: keep}}}")
	web = r.Object(mt.Deployment("web", "web", "", "env: [{name: A, value: b}], resources: {limits: {cpu: 500m}}"))
	cmd := r.Upgrade(web, same, edited, r.Object(mt.ConfigMap("new", "1")))
	ignoring := &modulev1.Compare{Ignore: []*flotillav1.IgnoreRule{{Kind: "ConfigMap"}, {Paths: []string{"spec.template.spec.containers[*].env"}}}}
	r.Want("the diffs that are not ignored", changes(compared(r, cmd, ignoring)), "")
	foretold(r, cmd, `updated web: spec.template.spec.containers[name=main].env[name=A].value "a">"b"; `+
		`updated edited: data.value "mine">"1" by kubectl; created new; kept held; deleted old`)
}

func diffsOfSecrets(r *mt.Release) {
	created := foretold(r, r.Upgrade(r.Object(secretWith("a: hunter1, b: hunter2"))), "created key")
	next := r.Object(secretWith("a: hunter3"))
	r.Edit(next, `{metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter1}}}`)
	cmd := r.Upgrade(next)
	cmd.Options.ForceReplace = true
	updated := foretold(r, cmd, `updated key: data.a >: data.b >: metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"] > by kubectl`)
	text := prototext.Format(created) + prototext.Format(updated)
	r.Want("the data is shown", strings.Contains(text, "hunter") || strings.Contains(text, "aHVudGVy"), "false")

	basis := func() string {
		return compared(r, r.Upgrade(next), &modulev1.Compare{BasisOnly: true}).GetBasis().GetEntries()[0].GetDigest()
	}
	before := basis()
	r.Remove(next)
	r.Put(next)
	r.Want("the same data gives the same digest in another Secret", basis() == before, "false")
}

func diffsOfExceptions(r *mt.Release) {
	scaler := r.Object(autoscalerOfWeb)
	web := func(app, spec, container string) *modulev1.Object {
		return r.Object(mt.Deployment("web", app, spec, container))
	}
	r.OK(r.Upgrade(web("a", "replicas: 2", ""), scaler))
	r.Edit(web("a", "", ""), "{spec: {replicas: 5}}", "scale")
	foretold(r, r.Upgrade(web("a", "replicas: 2, paused: true", ""), scaler), "updated web: spec.paused >true")

	cmd := r.Upgrade(web("b", "replicas: 2", ""), scaler)
	r.Mentions(refusal(r, cmd), "immutable")
	cmd.Options.RecreateImmutable = true
	foretold(r, cmd, `recreated web: spec.paused true>: spec.selector.matchLabels.app "a">"b": spec.template.metadata.labels.app "a">"b"`)

	twice := web("b", "replicas: 2", "env: [{name: A, value: a}, {name: A, value: b}]")
	foretold(r, r.Upgrade(twice, scaler), `updated web: spec.template.spec.containers[name=main].env >[{"name":"A","value":"a"},{"name":"A","value":"b"}]`)
	cmd = r.Upgrade(twice, scaler)
	cmd.Plan.Steps = append(cmd.Plan.Steps, &modulev1.Step{Work: &modulev1.Step_Restart{Restart: &modulev1.Restart{Workloads: []*flotillav1.ObjectRef{twice.GetRef()}}}})
	foretold(r, cmd, "restarted web")
}

func diffsAfterHelm3(r *mt.Release) {
	r.PutAs("helm", r.Object(mt.Deployment("web", "web", "paused: true", "env: [{name: A, value: a}, {name: B, value: b}]")))
	foretold(r, r.Upgrade(r.Object(mt.Deployment("web", "web", "", "env: [{name: A, value: a}]"))),
		`updated web: spec.paused true>: spec.template.spec.containers[name=main].env[name=B] {"name":"B","value":"b"}>`)
}

func diffsOfWhatIsToCome(r *mt.Release) {
	crd, widget := r.Unclaimed(r.CRD("size", "v1")), r.Object(r.Widget("v1", "size"))
	name := crd.GetRef().GetName()
	promised := compared(r, r.Upgrade(widget), &modulev1.Compare{PromisedKinds: []string{"Widget." + widget.GetRef().GetGroup()}})
	r.Want("the diffs and warnings", fmt.Sprint(changes(promised), promised.GetWarnings()), "created widget[]")
	r.Mentions(refusal(r, r.Upgrade(widget)), "does not serve")
	foretold(r, r.Command(mt.Check(true), mt.CRDs(&modulev1.InstallCrds{Create: []*modulev1.Object{crd}}), mt.Apply(widget)), "created "+name+"; created widget")
	upgrade := mt.CRDs(&modulev1.InstallCrds{Create: []*modulev1.Object{r.Unclaimed(r.CRD("hue", "v1"))}, Upgrade: true})
	const properties = "spec.versions[name=v1].schema.openAPIV3Schema.properties.spec.properties"
	foretold(r, r.Command(mt.Check(true), upgrade, mt.Apply(r.Object(r.Widget("v1", "hue")))),
		fmt.Sprintf(`updated %s: %s.hue.type >"string": %[2]s.size.type "string">; updated widget: spec.hue >"set": spec.size "set">`, name, properties))

	r.MoveTo(r.Namespace + "-new")
	r.Inventory = nil
	config := r.Object(mt.ConfigMap("config", "1"))
	r.Want("the diffs", changes(compared(r, r.Upgrade(config), &modulev1.Compare{PromisedNamespaces: []string{r.Namespace}})), "created config")
	create := &modulev1.Step{Work: &modulev1.Step_CreateNamespace{CreateNamespace: &modulev1.CreateNamespace{}}}
	foretold(r, r.Command(mt.Check(false), create, mt.Apply(config)), "created "+r.Namespace+"; created config")
}

func basis(r *mt.Release) {
	web, old := r.Object(mt.Deployment("web", "web", "replicas: 2", "")), r.Object(mt.ConfigMap("old", "1"))
	objects := []*modulev1.Object{web, r.Object(autoscalerOfWeb), r.Object(mt.ConfigMap("a", "1")), r.Object(mt.ConfigMap("b", "1")), r.Object(secretWith("a: x"))}
	r.OK(r.Upgrade(append(objects, old)...))
	added := r.Object(mt.ConfigMap("added", "1"))
	cmd := r.Upgrade(append(objects, added)...)
	last := compared(r, cmd, &modulev1.Compare{}).GetBasis()
	moved := func(want string) {
		r.Helper()
		now, names := compared(r, cmd, &modulev1.Compare{BasisOnly: true}).GetBasis(), []string{}
		for i, entry := range now.GetEntries() {
			if !proto.Equal(entry, last.GetEntries()[i]) {
				names = append(names, entry.GetRef().GetName())
			}
		}
		r.Want("the entries that changed", names, want)
		last = now
	}
	r.Edit(web, "{status: {replicas: 1}}", "status")
	r.Edit(web, "{spec: {replicas: 5}}", "scale")
	r.Edit(web, "{metadata: {labels: {team: a}}, spec: {minReadySeconds: 3}}")
	r.Edit(objects[4], "{stringData: {other: y1}}")
	r.Edit(old, "{data: {value: other}}")
	moved("[]")
	r.Edit(web, "{spec: {template: {spec: {containers: [{name: main, image: other}]}}}}")
	r.Remove(objects[2])
	r.Edit(objects[4], "{stringData: {a: z}}")
	r.Put(added)
	r.Edit(old, "{metadata: {annotations: {helm.sh/resource-policy: keep}}}")
	planned := last
	moved("[web a key added old]")

	if !r.Inspect().GetChecksBasis() {
		return
	}
	cmd.Basis = planned
	r.Want("whether a stale command wrote", r.Fails(cmd, problem.Stale, "web", "has been changed since the plan").GetWrote(), "false")
	r.WantGone(objects[2])
	cmd = r.Upgrade(append(objects, added)...)
	cmd.Basis = compared(r, cmd, &modulev1.Compare{}).GetBasis()
	r.OK(cmd)
	r.WantField(objects[2], ".data.value", "1")
}

func heldFields(r *mt.Release) {
	config := r.Object("{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {a: chart, b: chart, c: chart}}")
	r.OK(r.Upgrade(config))
	r.Edit(config, "{data: {a: hand, b: hand, c: null}}")
	cmd := r.Upgrade(config)
	cmd.Hold = []*flotillav1.IgnoreRule{{Paths: []string{"data.b", "data.c"}}}
	foretold(r, cmd, `updated config: data.a "hand">"chart" by kubectl`)
	r.WantField(config, ".data", `{"a":"chart","b":"hand"}`)
	r.OK(r.Upgrade(config))
	r.WantField(config, ".data", `{"a":"chart","b":"chart","c":"chart"}`)
}
