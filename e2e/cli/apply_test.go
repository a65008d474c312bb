package cli_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// crashing makes a wait fail. Without --wait the release succeeds.
var crashing = []string{"--set", "pods=fail,value=broken,extra=new", "--timeout", "2s"}

func TestRollbackOnFailure(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.Flotilla.Fails(append([]string{"install", "web", s.chart, "--atomic"}, crashing...)...)
	s.wantConfigMaps()
	equal(t, "the list", s.Flotilla.OK("list", "-q"), "")

	s.Flotilla.OK(s.deploy()...)
	s.Flotilla.Fails(append(s.deploy("--rollback-on-failure"), crashing...)...)
	s.WantHistory("web", "1 superseded, 2 failed, 3 deployed")
	s.wantConfigMaps("web")
	s.wantValue("default")
}

func TestCleanupOnFail(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.Flotilla.OK(s.deploy()...)
	s.Flotilla.Fails(append(s.deploy("--wait", "--cleanup-on-fail"), crashing...)...)
	s.wantConfigMaps("web")
	s.Flotilla.Fails(append(s.deploy("--wait=legacy"), crashing...)...)
	s.wantConfigMaps("new", "web")
	s.Flotilla.OK(append(s.deploy("--wait=false"), crashing...)...)
	s.WantHistory("web", "1 superseded, 2 failed, 3 failed, 4 deployed")
}

func TestForceConflictsAndForceReplace(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.Flotilla.OK(s.deploy()...)
	s.edit("value", "edited")
	s.edit("added", "by hand")
	fleettest.Mentions(t, s.Flotilla.Fails(s.deploy("--force-conflicts=false")...), "by-hand", ".data.value")
	s.wantValue("edited")

	fleettest.Mentions(t, s.Flotilla.Exits(0, s.deploy()...).Stderr, "took back .data.value")
	equal(t, "the applied data", fmt.Sprint(s.ConfigMap("web")), "map[added:by hand value:default]")
	s.Flotilla.OK(s.deploy("--force-replace", "--server-side=false")...)
	equal(t, "the replaced data", fmt.Sprint(s.ConfigMap("web")), "map[value:default]")
}

func TestTakeOwnership(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.createConfigMap("web")
	fleettest.Mentions(t, s.Flotilla.Fails(s.deploy()...), "--take-ownership")
	s.Flotilla.OK(s.deploy("--take-ownership")...)
	s.wantValue("default")
	s.Flotilla.OK("delete", "web")
	s.wantConfigMaps()
}

func TestRecreatePodsAndRecreateImmutable(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.Flotilla.OK(s.deploy("--set", "pods=run")...)
	first := s.deployment()
	s.Flotilla.OK(s.deploy("--recreate-pods")...)
	restarted := s.deployment()
	if restarted.UID != first.UID || restarted.Spec.Template.String() == first.Spec.Template.String() {
		t.Errorf("no rolling restart: %v", restarted)
	}

	relabel := s.deploy("--set", "pods=run,app=other")
	fleettest.Mentions(t, s.Flotilla.Fails(relabel...), "spec.selector", "--recreate-immutable")
	s.Flotilla.OK(append(relabel, "--recreate-immutable")...)
	if s.deployment().UID == first.UID {
		t.Error("the Deployment was not recreated")
	}
}

func TestValidationSwitches(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{
		"values.schema.json": `{"properties": {"value": {"type": "string"}}}`,
		"templates/odd.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: odd}, colour: red}",
	})
	args := s.deploy("--set", "value=7")
	fleettest.Mentions(t, s.Flotilla.Fails(args...), "schema", "value")
	args = append(args, "--skip-schema-validation")
	fleettest.Mentions(t, s.Flotilla.Fails(args...), "colour")
	s.Flotilla.OK(append(args, "--disable-openapi-validation")...)
	s.wantValue("7")
	s.Flotilla.OK(s.deploy("--server-side=false", "--set", "value=next")...)
	s.wantValue("next")
}

func TestCRDSwitches(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	crd := func(shortName string) string {
		text := fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s.example.com}
spec:
  group: %[1]s.example.com
  names: {kind: Widget, plural: widgets, shortNames: [%s]}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`, s.Namespace, shortName)
		fleettest.Files{"crds/widgets.yaml": text}.Write(t, s.chart)
		return text
	}
	manifest := crd("first")
	s.Flotilla.OK("install", "web", s.chart, "--skip-crds")
	if s.Objects(manifest)[0].Live != nil {
		t.Fatal("--skip-crds installed the CRD")
	}
	s.Flotilla.OK(s.deploy("--upgrade-crds")...)
	crd("second")
	fleettest.Mentions(t, s.Flotilla.Exits(0, s.deploy()...).Stderr, "WARNING", "--upgrade-crds")
	fleettest.Mentions(t, fmt.Sprint(s.Objects(manifest)[0].Live), "shortNames:[first]")
	s.Flotilla.OK(s.deploy("--upgrade-crds")...)
	fleettest.Mentions(t, fmt.Sprint(s.Objects(manifest)[0].Live), "shortNames:[second]")
}

func TestUninstallSwitches(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.Flotilla.OK(s.deploy("--set", "pods=run", "--wait")...)
	s.Flotilla.OK("uninstall", "web", "--keep-history", "--cascade", "orphan", "--wait", "--description", "moved out")
	s.wantConfigMaps()
	fleettest.Mentions(t, s.Flotilla.OK("history", "web"), "uninstalled", "moved out")
	orphans, err := s.Client.AppsV1().ReplicaSets(s.Namespace).List(t.Context(), metav1.ListOptions{})
	fleettest.Check(t, err)
	if len(orphans.Items) != 1 || len(orphans.Items[0].OwnerReferences) > 0 {
		t.Errorf("the ReplicaSet was not orphaned: %v", orphans.Items)
	}

	s.Flotilla.Fails("install", "web", s.chart)
	s.Flotilla.OK("install", "web", s.chart, "--replace")
	generated := fleettest.JSON[struct{ Name string }](s.Flotilla, "install", fleettest.Chart(t, nil), "-g").Name
	if !strings.HasPrefix(generated, "sample-") {
		t.Errorf("the generated name is %s", generated)
	}
	fleettest.Mentions(t, s.Flotilla.Fails("uninstall", "absent", "web"), "absent", "1 of the 2 releases were not tried")
	done := fleettest.JSON[[]operation](s.Flotilla, "uninstall", "absent", "web", generated, "--ignore-not-found")
	equal(t, "the number of operations", len(done), 3)
	equal(t, "the list", s.Flotilla.OK("list", "-q"), "")
}

func TestRecordSwitches(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.Flotilla.OK(s.deploy("--labels", "team=shop,tier=1")...)
	s.Flotilla.OK(s.deploy("-l", "tier=null")...)
	s.Flotilla.OK(s.deploy("--history-max", "2")...)
	s.WantHistory("web", "2 superseded, 3 deployed")
	equal(t, "Helm's list", s.Helm.OK("list", "-q", "-l", "team=shop,!tier"), "web\n")

	fleettest.NewTool(t, s.Flotilla.WithEnv("HELM_MAX_HISTORY=1")).OK("rollback", "web", "--helm-record=false")
	s.WantHistory("web", "3 superseded, 4 deployed")
	equal(t, "Helm's list", s.Helm.OK("list", "-q"), "")
}
