package moduletest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Object returns an object of the release's manifest, from YAML.
func (r *Release) Object(text string) *modulev1.Object {
	r.Helper()
	return r.encode(text, true)
}

// Unclaimed returns an object without the marks of ownership, as hooks and crds/ have them.
func (r *Release) Unclaimed(text string) *modulev1.Object {
	r.Helper()
	return r.encode(text, false)
}

func (r *Release) encode(text string, claim bool) *modulev1.Object {
	r.Helper()
	parsed, err := manifest.Parse("# Source: templates/test.yaml\n"+text, "")
	r.Check(err)
	o := parsed[0]
	if !slices.Contains([]string{"Namespace", "CustomResourceDefinition", "APIService", "PriorityClass"}, o.GetKind()) && o.GetNamespace() == "" {
		o.SetNamespace(r.Namespace)
	}
	if claim {
		r.Check(o.Claim(r.Ref))
	}
	r.Check(o.FoldStringData())
	encoded, err := o.Encode()
	r.Check(err)
	return encoded
}

// Large is Object for a ConfigMap whose value would take long to parse as YAML.
func (r *Release) Large(name, value string) *modulev1.Object {
	o := r.Object(ConfigMap(name, "?"))
	data := bytes.Replace(o.GetContent().GetData(), []byte("?"), []byte(value), 1)
	o.Content = &modulev1.Content{Digest: digest.Of(data), Data: data}
	return o
}

// ConfigMap is the YAML of one with the key "value".
func ConfigMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: %q}}", name, value)
}

// Deployment is the YAML of one. Spec and container are further fields of those, or empty.
func Deployment(name, app, spec, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: main, image: app, %[4]s}]}}, %[3]s}}`, name, app, spec, container)
}

// Job is the YAML of one. Metadata is its fields, such as "name: migrate".
func Job(metadata, image string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {%s}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: %s}]}}}}", metadata, image)
}

// CRD is the YAML of the kind Widget, in a group of the release's own. Its spec
// has the one field, and it is stored at the first version.
func (r *Release) CRD(field string, versions ...string) string {
	var list string
	for i, version := range versions {
		list += fmt.Sprintf(`{name: %s, served: true, storage: %t, schema: {openAPIV3Schema:
  {type: object, properties: {spec: {type: object, properties: {%s: {type: string}}}}}}},`, version, i == 0, field)
	}
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%s.example.com},
  spec: {group: %[1]s.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [%s]}}`, r.Namespace, list)
}

// Widget is the YAML of an object named "widget", of the kind that CRD defines.
func (r *Release) Widget(version, field string) string {
	return fmt.Sprintf("{apiVersion: %s.example.com/%s, kind: Widget, metadata: {name: widget}, spec: {%s: set}}", r.Namespace, version, field)
}

// Check returns a step.
func Check(preflight bool) *modulev1.Step {
	return &modulev1.Step{Name: "check", Work: &modulev1.Step_Check{Check: &modulev1.Check{Preflight: preflight}}}
}

// Apply returns a step.
func Apply(objects ...*modulev1.Object) *modulev1.Step {
	return &modulev1.Step{Name: "apply", Work: &modulev1.Step_Apply{Apply: &modulev1.Apply{Objects: objects}}}
}

// CRDs returns a step.
func CRDs(crds *modulev1.InstallCrds) *modulev1.Step {
	return &modulev1.Step{Name: "crds", Work: &modulev1.Step_Crds{Crds: crds}}
}

// Prune returns a step with one tier.
func Prune(items ...*modulev1.Item) *modulev1.Step {
	return &modulev1.Step{Name: "prune", Work: &modulev1.Step_Prune{Prune: &modulev1.Prune{Tiers: []*modulev1.Inventory{{Items: items}}}}}
}

// Wait returns a step that also waits for Jobs.
func Wait() *modulev1.Step {
	return &modulev1.Step{Name: "wait", Work: &modulev1.Step_Wait{Wait: &modulev1.Wait{Jobs: true}}}
}

// Hooks returns a step, and numbers its hooks.
func Hooks(event string, hooks ...*modulev1.Hook) *modulev1.Step {
	for i, hook := range hooks {
		hook.Index = int32(i)
	}
	return &modulev1.Step{Name: event, Work: &modulev1.Step_Hooks{Hooks: &modulev1.RunHooks{Event: event, Hooks: hooks}}}
}

// Hook returns a hook of one object.
func Hook(object *modulev1.Object, deletePolicies ...string) *modulev1.Hook {
	if len(deletePolicies) == 0 {
		deletePolicies = []string{"before-hook-creation"}
	}
	return &modulev1.Hook{Name: object.GetRef().GetName(), Kind: object.GetRef().GetKind(), Objects: []*modulev1.Object{object}, DeletePolicies: deletePolicies}
}

// Record has a command write Helm's record of its revision, and keep the others.
func (r *Release) Record(cmd *modulev1.Command, expectNewest int32) *modulev1.Command {
	r.Helper()
	files, err := helmrecord.PackChartFiles(nil)
	r.Check(err)
	body, err := helmrecord.PackBody(cmd.GetRevision(), &flotillav1.RevisionContent{
		ChartMetadata: []byte(`{"name":"app","version":"1.0.0","apiVersion":"v2"}`), ChartValues: []byte("{}"), Values: []byte("{}"),
	})
	r.Check(err)
	cmd.Helm = &modulev1.HelmRecords{ExpectNewest: expectNewest, Write: &modulev1.HelmRecord{
		Head: []*modulev1.Content{{Digest: digest.Of(files), Data: files}, {Digest: digest.Of(body), Data: body}},
	}}
	for revision := range expectNewest {
		cmd.Helm.Keep = append(cmd.Helm.Keep, revision+1)
	}
	return cmd
}

// Inspect returns the state of the release in the cluster.
func (r *Release) Inspect() *modulev1.Inspection {
	r.Helper()
	inspection, err := r.Cluster.Inspect(r.Context(), &modulev1.InspectRequest{Release: r.Ref})
	r.Check(err)
	return inspection
}

// Records returns Helm's records of the release, each as "1 deployed".
func (r *Release) Records() (records []string) {
	r.Helper()
	for _, record := range r.Inspect().GetHelmRecords() {
		records = append(records, fmt.Sprint(record.GetRevision(), " ", record.GetStatus()))
	}
	return records
}
