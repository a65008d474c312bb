package tiller_test

import (
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestLifeAfterTiller(t *testing.T) {
	t.Parallel()
	s := scope(t, "shop")
	createRecords(t, s, "kube-system")
	create(t, s, "kube-system", `{apiVersion: v1, kind: ConfigMap, metadata: {name: torn.v1, labels: {OWNER: TILLER, NAME: torn, VERSION: "1"}}, data: {release: H4sI}}`, "tiller")
	manifest := s.Helm.OK("template", "front", chart, "--no-hooks", "--set", "greeting=hi,replicas=2")
	create(t, s, "shop", manifest+"---\n"+fleettest.ConfigMap("front-prepare", "left by the hook"), "Go-http-client")
	records := func() []corev1.ConfigMap {
		list, err := s.Client.CoreV1().ConfigMaps("kube-system").List(t.Context(), metav1.ListOptions{LabelSelector: "OWNER=TILLER"})
		fleettest.Check(t, err)
		return list.Items
	}
	before, live := records(), s.Objects(manifest)

	fleettest.Mentions(t, fleettest.NewScope(t, shared, fleet.GRPC).Flotilla.Fails("adopt", "front", "--from-tiller"), `is in namespace "shop"`)
	fleettest.Mentions(t, s.Flotilla.Fails("adopt", "nobody", "--from-tiller"), "--tiller-namespace")
	fleettest.Mentions(t, s.Flotilla.Fails("adopt", "torn", "--from-tiller"), "kube-system/torn.v1 is unreadable")
	token := fleettest.JSON[struct{ Token string }](fleettest.NewTool(t, shared.CLI), "token", "create", "shopkeeper", "--role", "deployer", "-n", "shop").Token
	deployer := fleettest.NewTool(t, fleet.Program{Path: s.Flotilla.Path, Args: s.Flotilla.Args, Env: append([]string{"FLOTILLA_TOKEN=" + token}, s.Flotilla.Env...)})
	for _, which := range []string{"front", "--all"} {
		fleettest.Mentions(t, deployer.Fails("adopt", which, "--from-tiller"), "permission denied", "kube-system")
	}

	out := s.Flotilla.Exits(0, "adopt", "--all", "--from-tiller")
	fleettest.Mentions(t, out.Stderr, `release "torn" is left out`, "crd-install", `"front-failure" is expected to fail`)
	s.Flotilla.Fails("history", "gone")
	s.Flotilla.OK("adopt", "front", "--from-tiller")
	for _, tool := range []fleettest.Tool{s.Flotilla, s.Helm} {
		if got := fleettest.History(tool, "front"); got != "1 superseded, 2 deployed, 3 failed" {
			t.Fatalf("%s has the history %s", tool.Path, got)
		}
		fleettest.Mentions(t, tool.OK("get", "values", "front", "--revision", "2", "--all"), "greeting: hi", "replicas: 2", "extras: true")
		fleettest.Mentions(t, tool.OK("get", "notes", "front", "--revision", "1"), "front says hello.")
		fleettest.Mentions(t, tool.OK("get", "hooks", "front"), "test-success", "crd-install")
		fleettest.Mentions(t, tool.OK("history", "front"), "kiosk-1.0.0", "4.2")
	}
	if !reflect.DeepEqual(live, s.Objects(manifest)) {
		t.Error("the adoption wrote to the release's objects")
	}

	upgrade := []string{"upgrade", "front", chart, "--reuse-values", "--set", "extras=false"}
	fleettest.Mentions(t, s.Flotilla.OK(append([]string{"plan"}, upgrade[1:]...)...), "farewell", "sidecar")
	s.Flotilla.OK(upgrade...)
	wantExtras(t, s, "front", false)
	if got := s.ConfigMap("front-settings")["greeting"]; got != "hi" {
		t.Errorf("the greeting is %q, and not Helm 2's", got)
	}
	s.Flotilla.OK("rollback", "front", "1")
	wantExtras(t, s, "front", true)
	s.Helm.OK("rollback", "front", "2")
	s.WantHistory("front", "1 superseded, 2 superseded, 3 failed, 4 superseded, 5 superseded, 6 deployed")
	s.Flotilla.OK("uninstall", "front")
	for _, object := range s.Objects(manifest) {
		if object.Live != nil {
			t.Errorf("%s is left", object)
		}
	}

	s.Flotilla.OK("adopt", "--all", "--from-tiller")
	s.Flotilla.Fails("history", "front")
	s.Flotilla.OK("adopt", "gone", "--from-tiller")
	s.WantHistory("gone", "1 uninstalled")
	if !reflect.DeepEqual(before, records()) {
		t.Error("Tiller's records were changed")
	}
}

// Helm 2.17 gives its fields to "Go-http-client", as other programs do. An object may
// also be older than field managers, or have been written under Tiller's own name.
func TestOnlyTheChartsFieldsAreRemoved(t *testing.T) {
	t.Parallel()
	s, ctx := scope(t, "office"), t.Context()
	createRecords(t, scope(t, "tiller"), "tiller")
	create(t, s, "office", s.Helm.OK("template", "back", chart, "--no-hooks", "--set", "greeting=salut"), "Go-http-client")
	other := metav1.PatchOptions{FieldManager: "Go-http-client"}
	_, err := s.Client.CoreV1().ConfigMaps("office").Patch(ctx, "back-settings", types.MergePatchType, []byte(`{"data": {"theirs": "stays"}}`), other)
	fleettest.Check(t, err)
	deployments := s.Client.AppsV1().Deployments("office")
	_, err = deployments.Patch(ctx, "back", types.MergePatchType, []byte(`{"metadata": {"managedFields": [{}]}, "spec": {"minReadySeconds": 7}}`), other)
	fleettest.Check(t, err)
	_, err = s.Client.CoreV1().ConfigMaps("office").Patch(ctx, "back-settings", types.MergePatchType, []byte(`{"data": {"farewell": "later"}}`), metav1.PatchOptions{FieldManager: "tiller"})
	fleettest.Check(t, err)

	s.Flotilla.OK("adopt", "back", "--from-tiller", "--tiller-namespace", "tiller", "--tiller-storage", "secret")
	upgrade := []string{"upgrade", "back", chart, "--set", "extras=false"}
	fleettest.Mentions(t, s.Flotilla.OK(append([]string{"plan"}, upgrade[1:]...)...), "farewell", "sidecar")
	s.Flotilla.OK(upgrade...)
	wantExtras(t, s, "back", false)
	deployment, err := deployments.Get(ctx, "back", metav1.GetOptions{})
	fleettest.Check(t, err)
	if deployment.Spec.MinReadySeconds != 7 || s.ConfigMap("back-settings")["theirs"] != "stays" {
		t.Error("a field that was never the chart's is gone")
	}
}
