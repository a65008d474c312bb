package differential_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestTakingAndReplacingObjects(t *testing.T) {
	p, chart := newPair(t), chartOf(t, fleettest.ConfigMap("a", "r{{ .Release.Revision }}"))
	fleettest.Check(t, p.onBoth(func(s *side) error {
		_, err := s.Client.CoreV1().ConfigMaps(p.namespace).Create(t.Context(),
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Data: map[string]string{"theirs": "x"}}, metav1.CreateOptions{})
		return err
	}))
	p.fails("install", release, chart)
	p.ok("install", release, chart, "--take-ownership")
	p.want("live ConfigMap/a .data.theirs", "x")
	p.ok("upgrade", release, chart, "--dry-run=server")
	// Flotilla's next upgrade is a server-side apply, and so Helm's must be.
	p.run(outcome{differs: []string{"revision.apply_method"}}, "upgrade", release, chart, "--force-replace", "--server-side=false")
	p.want("live ConfigMap/a .data.theirs", absent)
}

func TestCleaningUpAfterAFailure(t *testing.T) {
	p := newPair(t)
	p.fails("install", release, hooks, "--set", "failing=migrate", "--rollback-on-failure")
	p.want("history[0].status", absent)

	p.ok("install", release, hooks, "--no-hooks")
	p.fails("upgrade", release, nextVersion(t, hooks), "--set", "failing=announce", "--cleanup-on-fail")
	p.want("live ConfigMap/added-by-the-upgrade .kind", absent)
}

func TestAChartOfNothing(t *testing.T) {
	p, empty := newPair(t), fleettest.Chart(t, nil)
	p.ok("install", release, empty)
	p.ok("upgrade", release, chartOf(t, fleettest.ConfigMap("a", "a")))
	p.ok("upgrade", release, empty)
	p.ok("uninstall", release)
}
