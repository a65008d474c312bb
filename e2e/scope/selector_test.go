package scope_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestTwoAgentsShareANamespaceAndNoRelease(t *testing.T) {
	s := newSite(t)
	apps := s.namespace(rule("*", "*", "*"))
	join := func(team string) fleettest.Tool {
		return s.cli(s.join("--namespaces", apps.Namespace, "--release-selector", "team="+team), apps.Namespace)
	}
	a, b, chart := join("a"), join("b"), s.chart(hook)
	const flag = "--release-selector"

	s.denied(a.Fails("install", "web", chart), flag, "--labels")
	a.OK("install", "web", chart, "--labels", "team=a")
	a.OK("upgrade", "web", chart, "--set", "value=2")
	s.denied(a.Fails("upgrade", "web", chart, "--labels", "team=b"), flag)
	s.denied(b.Fails("upgrade", "--install", "web", chart, "--labels", "team=b"), flag)
	s.denied(b.Fails("adopt", "web", "--force"), flag)
	s.denied(b.Fails("install", "thief", chart, "--labels", "team=b", "--take-ownership"), flag, "no flag takes it")
	s.denied(b.Fails("template", "spy", s.chart(lookup("ConfigMap", apps.Namespace, "app"))), flag)
	if value := apps.ConfigMap("app")["value"]; value != "2" {
		t.Fatalf("the value is %s, want 2", value)
	}
	// The agent's annotation is no change to the release.
	a.OK("plan", "web", chart, "--set", "value=2", "--detailed-exitcode")

	old := fleettest.Chart(t, fleettest.Files{"templates/c.yaml": fleettest.ConfigMap("old", "x")})
	apps.Helm.OK("install", "old", old, "--labels", "team=b")
	s.denied(a.Fails("install", "thief", old, "--labels", "team=a", "--take-ownership"), flag)
	a.OK("adopt", "--all")
	a.Fails("history", "old")
	b.OK("adopt", "--all")
	b.OK("drift", "old")
	b.OK("upgrade", "old", old)

	// The cluster's administrator hands a release over.
	core, patch := s.Client.CoreV1(), metav1.PatchOptions{}
	_, err := core.Secrets(apps.Namespace).Patch(t.Context(), "sh.helm.release.v1.old.v2", types.MergePatchType, []byte(`{"metadata":{"labels":{"team":"a"}}}`), patch)
	fleettest.Check(t, err)
	_, err = core.ConfigMaps(apps.Namespace).Patch(t.Context(), "old", types.MergePatchType, []byte(`{"metadata":{"annotations":{"flotilla.sh/release-labels":null}}}`), patch)
	fleettest.Check(t, err)
	a.OK("adopt", "old")
	a.OK("upgrade", "old", old, "--set", "changed=yes")
	s.denied(b.Fails("uninstall", "old"), flag)

	a.OK("uninstall", "web")
	b.OK("install", "web", s.chart(), "--labels", "team=b")
}
