package rollout_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestADependentNeedsTheCRDAndNamespaceOfItsDependency(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	files := fleettest.Files{
		"operator/Chart.yaml":               "{apiVersion: v2, name: operator, version: 1.0.0}",
		"operator/templates/namespace.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: NS-tenant}",
		"operator/crds/widgets.yaml": `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.NS.example}
spec:
  group: NS.example
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`,
		"widget/Chart.yaml": "{apiVersion: v2, name: widget, version: 1.0.0}",
		"widget/templates/widget.yaml": `
{{- if not (.Capabilities.APIVersions.Has "NS.example/v1/Widget") }}{{ fail "no operator" }}{{ end }}
apiVersion: NS.example/v1
kind: Widget
metadata: {name: one}
`,
	}
	for name, text := range files {
		files[name] = strings.ReplaceAll(text, "NS", w.namespace)
	}
	files.Write(t, w.dir)
	file := w.file(`
releases:
  - {name: widget, namespace: ` + w.namespace + `-tenant, chart: widget, selector: env=prod, dependsOn: [operator, app]}
  - {name: operator, chart: ./operator, selector: env=prod}
  - {name: app, chart: CHART, selector: env=prod, values: [{selector: region=eu, inline: {hook: hang}}]}
`)
	id := w.detach(w.plan("-f", file))
	// One cluster's dependent waits for nothing in another.
	w.await(id, "running: applying ready pending ready ready ready")
	w.letGo(second)
	w.steer(0, "succeeded: ready ready ready ready ready ready", "rollout", "watch", id)
	widget := "/apis/" + w.namespace + ".example/v1/namespaces/" + w.namespace + "-tenant/widgets/one"
	fleettest.Check(t, w.core(second).RESTClient().Get().AbsPath(widget).Do(t.Context()).Error())
	w.Exits(0, "plan", "-f", file, "--detailed-exitcode")

	fleettest.Mentions(t, w.OK("rollout", "undo", id), "2 undone", "CustomResourceDefinition widgets.")
	w.wantValues("- - -")
}

func TestTheExampleFleetFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const example = "../../examples/fleet/fleet.yaml"
	p := w.plan("-f", example, "--soak=1s")
	w.Exits(0, "plan", "show", p.ID)
	r := w.steer(4, "awaiting-approval: ready ready ready ready pending pending", "apply", p.ID)
	w.steer(0, "succeeded: ready ready ready ready ready ready", "rollout", "approve", r.ID)

	page, err := w.core(second).ConfigMaps("market").Get(t.Context(), "storefront", metav1.GetOptions{})
	fleettest.Check(t, err)
	fleettest.Mentions(t, page.Data["index.html"], "Willkommen")
	fleettest.Mentions(t, w.OK("plan", "-f", example, "--detailed-exitcode"), "3 clusters, no changes")
}
