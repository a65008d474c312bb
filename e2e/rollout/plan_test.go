package rollout_test

import (
	"encoding/base64"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestPlanGroupsClustersByTheirLiveDiff(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.install("--set=extra=true,password=first-password")
	w.edit(third, `{"data":{"value":"edited"}}`)

	p := w.planApp("--set=value=new,password=second-password,hook=ok")
	w.want(p, "change local via-grpc, change via-nats")
	w.wantValues("old old edited")
	for _, format := range []string{"table", "markdown"} {
		text := w.Exits(2, "plan", "show", p.ID, "-o", format, "--detailed-exitcode").Stdout
		fleettest.Mentions(t, text, "3 clusters, 2 distinct diffs", "data.value: old → new", "data.value: edited → new  (set by by-hand",
			"- ConfigMap "+w.namespace+"/app-extra", "data.password: (hidden)", "Hooks at post-upgrade: Pod hook", "flotilla apply "+p.ID)
		wantNone(t, text, "\x1b", "first-password", "second-password")
	}
	wantNone(t, w.OK("plan", "show", p.ID, "--cluster", "local"), "edited")

	w.steer(0, "succeeded: ready ready ready", "apply", p.ID)
	w.wantValues("new new new")
	fleettest.Mentions(t, w.Exits(3, "apply", p.ID).Stderr, "stale", "has been applied")
}

// wantNone fails the test if a text holds any of the parts, plain or in base64.
func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) || len(part) > 4 && strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(part))) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func TestFleetFileLayersValuesAndHidesThoseOfSecrets(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	own := metav1.ObjectMeta{Name: "own"}
	_, err := w.core(third).Secrets(w.namespace).Create(t.Context(), &corev1.Secret{ObjectMeta: own, StringData: map[string]string{"word": "open-sesame"}}, metav1.CreateOptions{})
	fleettest.Check(t, err)
	_, err = w.core(second).ConfigMaps(w.namespace).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: own, Data: map[string]string{"values.yaml": "value: mapped"}}, metav1.CreateOptions{})
	fleettest.Check(t, err)
	fleettest.Files{"values/all.yaml": "value: filed"}.Write(t, w.dir)
	const text = `
releases:
  - name: app
    chart: CHART
    selector: env
    values:
      - file: values/all.yaml
      - {selector: env=prod, inline: {value: inline}}
      - configMap: {name: own, optional: true}
      - {clusters: [via-nats], secret: {name: own, key: word, targetPath: value}}
`
	file := w.file(text)
	w.want(w.plan("-f", file, "--cluster-selector", "region=eu"), "change via-grpc")
	p := w.plan("-f", file)
	for _, format := range []string{"table", "markdown", "json"} {
		shown := w.OK("plan", "show", p.ID, "--full", "-o", format)
		wantNone(t, shown, "open-sesame")
		fleettest.Mentions(t, shown, "(hidden)", "mapped")
	}
	w.OK("apply", p.ID)
	w.wantValues("filed mapped open-sesame")

	again := w.plan("-f", file, "--detailed-exitcode")
	w.want(again, "unchanged local via-grpc via-nats")
	w.steer(0, "succeeded:", "apply", again.ID)
	for _, path := range fleet.Paths() {
		w.wantHistory(path, "1 deployed")
	}

	fleettest.Mentions(t, w.Fails("plan", "-f", w.file(strings.Replace(text, ", optional: true", "", 1))), "can't be applied", "ConfigMap "+w.namespace+"/own")
	w.edit(third, `{"data": {"value": "edited"}}`)
	for _, args := range [][]string{{"drift", "app"}, {"diff", "app", "--cluster", "local"}} {
		shown := w.OK(append(args, "--cluster", third.ClusterName())...)
		wantNone(t, shown, "open-sesame")
		fleettest.Mentions(t, shown, "(hidden)")
	}
	w.edit(third, `{"data": {"value": "open-sesame"}}`)
	bare, _, _ := strings.Cut(text, "    values:")
	emptied := w.plan("-f", w.file(bare))
	wantNone(t, w.OK("plan", "show", emptied.ID, "--cluster", "local"), "(hidden)")
	wantNone(t, w.OK("plan", "show", emptied.ID, "--full"), "open-sesame")
	w.OK("apply", emptied.ID)
	w.wantValues("default default default")
}

func TestAPlanThatWouldFailCannotBeApplied(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, err := w.core(second).ConfigMaps(w.namespace).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "app"}, Data: map[string]string{"value": "theirs"}}, metav1.CreateOptions{})
	fleettest.Check(t, err)
	text := w.Exits(1, "plan", "app", chart, everywhere).Stdout
	fleettest.Mentions(t, text, "1 failed    via-grpc")
	id := strings.TrimSuffix(strings.Fields(text)[1], ":")
	fleettest.Mentions(t, w.Fails("apply", id), "can't be applied")
	w.wantValues("- theirs -")
	fleettest.Mentions(t, w.Fails("plan", "app", chart, "--cluster-selector=env=moon"), "matches no cluster")
}

func TestPostRendererRunsForEachCluster(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.OK("install", "app", chart, "--cluster", "via-nats")
	script := fleettest.Script(t, "sed s/typed/rewritten/")
	args := []string{"--set=value=typed", "--post-renderer", script}
	w.steer(0, "succeeded: ready ready ready", "apply", w.planApp(args...).ID)
	w.wantValues("rewritten rewritten rewritten")
	w.want(w.planApp(args...), "unchanged local via-grpc via-nats")
}

func TestStalePlansAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.install("--set=workload=ok")
	next := func(args ...string) string {
		return w.planApp(append(args, "--set=value=new,workload=ok")...).ID
	}
	fleettest.Mentions(t, w.Exits(3, "apply", next("--ttl=1ns")).Stderr, "stale", "expired")

	id := next()
	w.edit(third, `{"data":{"value":"edited"}}`)
	fleettest.Mentions(t, w.Exits(3, "apply", id).Stderr, "stale", "via-nats", "ConfigMap")

	id = next()
	w.OK("rollback", "app", "1", "--cluster", "via-grpc")
	fleettest.Mentions(t, w.Exits(3, "apply", id).Stderr, "stale", "via-grpc", "revision 2")
	w.wantValues("old old edited")

	// Neither a status nor a field that the chart doesn't declare counts.
	id = next()
	w.edit(first, `{"metadata":{"annotations":{"note":"by hand"}}}`)
	deployments := shared.Cluster(second).Client.AppsV1().Deployments(w.namespace)
	_, err := deployments.Patch(t.Context(), "app", "application/merge-patch+json", []byte(`{"status":{"collisionCount":7}}`), metav1.PatchOptions{}, "status")
	fleettest.Check(t, err)
	w.steer(0, "succeeded: ready ready ready", "apply", id)
}

func TestAClusterIsCheckedAgainAtItsTurn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.install()
	r := w.steer(4, "awaiting-approval: ready pending pending", "apply", w.planApp("--set=value=new", "--wave=1", "--approval", "--parallel=1").ID)
	w.edit(second, `{"data":{"value":"edited"}}`)
	fleettest.Mentions(t, w.Exits(3, "rollout", "approve", r.ID).Stdout, "halted", "has been changed since the plan", "--skip-failed")
	w.wantValues("new edited old")
	w.steer(1, "failed: ready failed ready", "rollout", "resume", r.ID, "--skip-failed")
	w.wantValues("new edited new")
}
