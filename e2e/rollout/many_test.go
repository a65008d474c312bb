package rollout_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// Nine releases in one namespace are enough for a plan to share its lists.
func TestOneOfManyInstallsGoesStaleAndLeavesNoHistory(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	text := "rollout: {waves: [{count: 1}, {approval: true}]}\nreleases:\n"
	for i := range 9 {
		text += fmt.Sprintf("  - {name: app%d, chart: CHART, selector: env=prod, rollbackOnFailure: true}\n", i)
	}
	file := w.file(text)
	wantPlan := func(each string) plan {
		t.Helper()
		p := w.plan("-f", file)
		w.want(p, strings.Join(slices.Repeat([]string{each + " via-grpc via-nats"}, 9), ", "))
		return p
	}
	p := wantPlan("change")
	w.Exits(4, "apply", p.ID)
	id := w.detach(p)

	configMaps := w.core(third).ConfigMaps(w.namespace)
	_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "app7"}}, metav1.CreateOptions{})
	fleettest.Check(t, err)
	fleettest.Mentions(t, w.Exits(3, "rollout", "approve", id).Stdout, "app7 in cluster via-nats has been created since the plan")
	fleettest.Mentions(t, w.Fails("history", "app7", "--cluster=via-nats"), "not found")

	fleettest.Check(t, configMaps.Delete(t.Context(), "app7", metav1.DeleteOptions{}))
	w.OK("rollout", "resume", id, "--retry-failed")
	wantPlan("unchanged")
	w.OK("rollout", "undo", id)
	wantPlan("change")
}
