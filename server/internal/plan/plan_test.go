package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
)

var (
	ref      = &flotillav1.ReleaseRef{Cluster: "c", Namespace: "ns", Name: "r"}
	versions = map[string]string{
		"Namespace": "v1", "ConfigMap": "v1", "Secret": "v1", "Pod": "v1", "Deployment": "apps/v1", "Job": "batch/v1",
		"Role": "rbac.authorization.k8s.io/v1", "RoleBinding": "rbac.authorization.k8s.io/v1",
		"ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1",
	}
)

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec: {group: example.com, scope: Namespaced, names: {kind: Widget}, versions: [{name: v1, served: true}]}
`

const widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\n"

func capabilities() *modulev1.Capabilities {
	served := &modulev1.Capabilities{}
	for kind, apiVersion := range versions {
		group, _, grouped := strings.Cut(apiVersion, "/")
		if !grouped {
			group = ""
		}
		clusterWide := kind == "Namespace" || strings.HasPrefix(kind, "Validating") || strings.HasPrefix(kind, "Custom")
		served.Kinds = append(served.Kinds, &modulev1.Kind{Group: group, Version: "v1", Kind: kind, Namespaced: !clusterWide})
	}
	return served
}

// documents returns a manifest, given whole documents or ones in short, as "Kind/name".
func documents(objects ...string) string {
	var text strings.Builder
	for i, o := range objects {
		if !strings.Contains(o, "\n") {
			kind, name, _ := strings.Cut(o, "/")
			o = fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n", versions[kind], kind, name)
		}
		fmt.Fprintf(&text, "---\n# Source: t%d.yaml\n%s", i, o)
	}
	return text.String()
}

func hook(object string, weight int32, events ...string) *flotillav1.Hook {
	kind, name, _ := strings.Cut(object, "/")
	return &flotillav1.Hook{Name: name, Kind: kind, Manifest: documents(object), Weight: weight, Events: events}
}

func listed(t *testing.T, objects ...string) *modulev1.Inventory {
	t.Helper()
	inventory, err := plan.Listed(documents(objects...), ref, capabilities())
	if err != nil {
		t.Fatal(err)
	}
	return inventory
}

func crds(t *testing.T, policy flotillav1.CrdPolicy) plan.CRDs {
	t.Helper()
	parsed, err := manifest.Parse(widgetCRD, "crds/widgets.yaml")
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := parsed[0].Encode()
	if err != nil {
		t.Fatal(err)
	}
	return plan.CRDs{Objects: []*modulev1.Object{encoded}, Kinds: parsed[0].DefinedKinds(), Policy: policy}
}

func makePlan(in plan.Input, objects []string, hooks ...*flotillav1.Hook) (*plan.Output, error) {
	in.Release, in.Capabilities = ref, capabilities()
	in.Content = &flotillav1.RevisionContent{Manifest: documents(objects...), Hooks: hooks}
	return plan.Make(in)
}

func TestSteps(t *testing.T) {
	const install, upgrade = flotillav1.Verb_VERB_INSTALL, flotillav1.Verb_VERB_UPGRADE
	hooks := []*flotillav1.Hook{
		hook("Job/b", 0, "pre-install", "pre-upgrade"), hook("Job/a", 0, "pre-install"), hook("Job/z", -1, "pre-install"),
		hook("Job/after", 0, "post-install", "post-delete"), hook("Pod/t1", 0, "test"), hook("Pod/t2", 0, "test"),
	}
	for name, c := range map[string]struct {
		in      plan.Input
		objects []string
		hooks   []*flotillav1.Hook
		want    []string
	}{
		"an install has every step": {
			in:      plan.Input{Verb: install, CreateNamespace: true, CRDs: crds(t, 0), Run: &flotillav1.RunOptions{Wait: true}},
			objects: []string{"ValidatingWebhookConfiguration/v", "Deployment/d", widget, "RoleBinding/rb", "Role/r", "ConfigMap/c"},
			hooks:   hooks,
			want: []string{
				"check", "crds: create 1, compare 0", "create namespace",
				"pre-install hooks: Job ns/z then Job ns/a then Job ns/b",
				"apply configuration: Role ns/r, ConfigMap ns/c", "apply bindings: RoleBinding ns/rb",
				"apply workloads: Deployment ns/d, Widget ns/w", "apply webhooks: ValidatingWebhookConfiguration v",
				"wait", "post-install hooks: Job ns/after",
			},
		},
		"a CRD in the templates comes before its resource": {
			in:      plan.Input{Verb: install},
			objects: []string{widget, widgetCRD},
			want:    []string{"check", "apply definitions: CustomResourceDefinition widgets.example.com", "apply workloads: Widget ns/w"},
		},
		"the chart's own namespace is the one that is created": {
			in:      plan.Input{Verb: install, CreateNamespace: true},
			objects: []string{"ConfigMap/c", "Namespace/ns"},
			want:    []string{"check", "create namespace: Namespace ns", "apply configuration: ConfigMap ns/c"},
		},
		"an upgrade prunes in reverse, but not what became a hook nor its own namespace": {
			in:      plan.Input{Verb: upgrade, RestartPods: true, Inventory: listed(t, "Namespace/ns", "ConfigMap/old", "Deployment/old", "Job/b", "Deployment/d")},
			objects: []string{"Deployment/d"},
			hooks:   hooks,
			want: []string{
				"check", "pre-upgrade hooks: Job ns/b", "apply workloads: Deployment ns/d",
				"restart: Deployment ns/d", "prune: Deployment ns/old then ConfigMap ns/old",
			},
		},
		"an upgrade only compares CRDs that it doesn't need": {
			in:    plan.Input{Verb: upgrade, CRDs: crds(t, 0), Run: &flotillav1.RunOptions{NoHooks: true}},
			hooks: hooks,
			want:  []string{"check", "crds: create 0, compare 1"},
		},
		"an upgrade creates a CRD that it needs": {
			in:      plan.Input{Verb: upgrade, CRDs: crds(t, 0)},
			objects: []string{widget},
			want:    []string{"check", "crds: create 1, compare 0", "apply workloads: Widget ns/w"},
		},
		"an uninstall deletes the inventory, whatever the manifest": {
			in:      plan.Input{Verb: flotillav1.Verb_VERB_UNINSTALL, Inventory: listed(t, "ConfigMap/orphan", widget), Disturbed: listed(t, "Secret/stray")},
			objects: []string{widget},
			hooks:   hooks,
			want:    []string{"delete: Widget ns/w then ConfigMap ns/orphan, Secret ns/stray", "post-delete hooks: Job ns/after"},
		},
		"a test runs the chosen tests": {
			in:    plan.Input{Verb: flotillav1.Verb_VERB_TEST, Tests: plan.Tests{Exclude: []string{"t1"}}},
			hooks: hooks,
			want:  []string{"test hooks: Pod ns/t2"},
		},
		"a sync touches only what was disturbed": {
			in:      plan.Input{Verb: flotillav1.Verb_VERB_SYNC, Inventory: listed(t, "ConfigMap/a", "ConfigMap/b"), Disturbed: listed(t, "ConfigMap/b", "Secret/stray")},
			objects: []string{"ConfigMap/a", "ConfigMap/b"},
			hooks:   hooks,
			want:    []string{"check", "apply configuration: ConfigMap ns/b", "prune: Secret ns/stray"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			out, err := makePlan(c.in, c.objects, c.hooks...)
			if err != nil {
				t.Fatal(err)
			}
			if got := plan.Describe(out.Plan); !slices.Equal(got, c.want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	configMap := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"
	for want, objects := range map[string][]string{
		"ConfigMap ns/c is rendered twice with different content, by t0.yaml and by t1.yaml": {configMap, configMap + "data: {a: b}\n"},
		"t0.yaml: Widget w: the cluster does not serve the kind Widget in example.com/v1":    {widget},
		"in apps/v1beta1: use apps/v1":          {"apiVersion: apps/v1beta1\nkind: Deployment\nmetadata: {name: d}\n"},
		`metadata.labels["a"] must be a string`: {"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, labels: {a: 1}}\n"},
	} {
		_, err := makePlan(plan.Input{Verb: flotillav1.Verb_VERB_INSTALL}, objects)
		if !problem.Is(err, problem.Chart) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a fault of the chart with %q", err, want)
		}
	}
}

func TestTheInventoryGrowsBeforeAnyWrite(t *testing.T) {
	first, err := makePlan(plan.Input{Verb: flotillav1.Verb_VERB_INSTALL}, []string{"ConfigMap/same", "ConfigMap/changed", "ConfigMap/dropped"})
	if err != nil {
		t.Fatal(err)
	}
	applied := &modulev1.Inventory{}
	for _, o := range first.Plan.GetSteps()[1].GetApply().GetObjects() {
		applied.Items = append(applied.Items, &modulev1.Item{Ref: o.GetRef(), Version: o.GetVersion(), Digest: o.GetContent().GetDigest()})
	}
	changed := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: changed}\ndata: {a: b}\n"
	second, err := makePlan(plan.Input{Verb: flotillav1.Verb_VERB_UPGRADE, Inventory: applied}, []string{"ConfigMap/same", changed, "ConfigMap/new"})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, item := range second.Grown.GetItems() {
		got = append(got, fmt.Sprint(item.GetRef().GetName(), " known=", item.GetDigest() != ""))
	}
	for _, item := range plan.Unknown(second.Grown).GetItems() {
		if name := item.GetRef().GetName(); item.GetTentative() != (name == "new") {
			t.Errorf("%s: tentative is %t", name, item.GetTentative())
		}
	}
	if want := []string{"same known=true", "changed known=false", "dropped known=true", "new known=false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
