package access_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestAHelmUpgradeKeepsDriftReportsOfWhatTheReleaseHad(t *testing.T) {
	s := newScene(t)
	role, roles := s.role("labels: {tier: wanted}"), s.Client.RbacV1().ClusterRoles()
	drift := func(status int) string {
		t.Helper()
		out, _ := s.Flotilla.Run(t.Context(), "drift", "app", "--detailed-exitcode")
		s.want("the status after "+out.Stdout+out.Stderr, out.Status, status)
		return out.Stdout
	}
	s.Flotilla.OK("install", "app", s.chart(role))
	s.Helm.OK("upgrade", "app", s.chart(role), "--set", "value=helm")
	drift(0)
	_, err := roles.Patch(t.Context(), s.Namespace, types.MergePatchType, []byte(`{"metadata": {"labels": {"tier": "edited"}}}`), metav1.PatchOptions{})
	fleettest.Check(t, err)
	fleettest.Mentions(t, drift(2), "ClusterRole/"+s.Namespace, "edited")

	// What only Helm's record speaks for is not compared, and nothing outside is corrected.
	s.Flotilla.OK("upgrade", "app", s.chart(role), "--drift", "correct")
	s.Helm.OK("upgrade", "app", s.chart(role, strings.Replace(role, "name: ", "name: new-", 1)))
	fleettest.Mentions(t, drift(4), "outside its namespace, 1 in all", "flotilla adopt")
	s.Helm.OK("upgrade", "app", s.chart(role))
	fleettest.Check(t, roles.Delete(t.Context(), s.Namespace, metav1.DeleteOptions{}))
	fleettest.Check(t, s.Client.CoreV1().ConfigMaps(s.Namespace).Delete(t.Context(), "own", metav1.DeleteOptions{}))
	fleettest.Eventually(t, func() error {
		_, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(t.Context(), "own", metav1.GetOptions{})
		return err
	})
	fleettest.Mentions(t, drift(4), "(deleted)", "is not corrected", "flotilla adopt")
	s.want("the ClusterRole exists", s.hasRole(), false)
}

func TestValuesFromElsewhereStayClosedAfterAHelmUpgrade(t *testing.T) {
	s := newScene(t)
	d := s.member("deployer")
	s.hide()
	s.root.OK("apply", id(s.Flotilla, "plan", "-f", s.referring()))
	s.Helm.OK("upgrade", "app", s.chart(), "--reuse-values")
	s.refused(d.Tool, "get", "values", "app")
	s.refused(d.Tool, "upgrade", "app", s.chart(), "--reuse-values", "--dry-run")
	d.OK("upgrade", "app", s.chart(), "--reset-values")
}
