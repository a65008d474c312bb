package rollout_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// gated are values whose hook fails in a cluster until it has the account "gate".
const gated = "--set=value=new,hook=ok,account=gate"

func TestAHaltedWaveIsResumed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.install()
	w.addAccount(first, "gate")
	w.addAccount(third, "gate")
	p := w.planApp(gated, "--wave=staging:env=staging", "--wave=canary:1")
	out := w.Exits(1, "apply", p.ID)
	id := fleettest.JSON[rollout](w.Tool, "apply", p.ID, "--detach").ID
	fleettest.Mentions(t, out.Stdout, "staging  1/1 ready", "canary   halted: 1 failed", "via-grpc: ", "gate", "rest     1 untouched",
		fmt.Sprintf("Next: flotilla rollout resume %[1]s --retry-failed, or flotilla rollout undo %[1]s\n", id))
	fleettest.Mentions(t, out.Stderr, "local: ready at revision 2", "via-grpc: failed")
	fleettest.Mentions(t, w.OK("rollout", "list"), id)
	w.wantHistory(third, "1 deployed")

	fleettest.Mentions(t, w.Fails("rollout", "resume", id), "--retry-failed")
	w.addAccount(second, "gate")
	w.steer(0, "succeeded: ready ready ready", "rollout", "resume", id, "--retry-failed")
	w.wantValues("new new new")
	w.wantHistory(first, "1 superseded, 2 deployed")
}

func TestFailureBudgetRetriesAndRollback(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.install()
	w.addAccount(second, "gate")
	w.addAccount(third, "gate")
	p := w.planApp(gated, "--parallel=1", "--failure-budget=34%", "--retries=1", "--rollback-on-failure")
	r := w.steer(1, "failed: failed ready ready", "apply", p.ID)
	if r.Targets[0].Attempts != 2 {
		t.Errorf("%d attempts, want 2", r.Targets[0].Attempts)
	}
	w.wantValues("old new new")
	fleettest.Mentions(t, w.OK("rollout", "status", r.ID), "local: failed, rolled back to revision 1")
}

func TestARetryCanSucceed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.detach(w.plan("app", chart, "--cluster=via-nats", gated, "--retries=10"))
	fleettest.Eventually(t, func() error {
		if r := fleettest.JSON[rollout](w.Tool, "rollout", "status", id); r.Targets[0].Attempts < 2 {
			return fmt.Errorf("no retry yet: %v", r)
		}
		return nil
	})
	w.addAccount(third, "gate")
	w.steer(0, "succeeded: ready", "rollout", "watch", id)
	w.held(third)
}

func TestReadinessAndTestsAreTheGate(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.planApp("--set=workload=hang", "--wave=1", "--timeout=2s")
	fleettest.Mentions(t, w.Exits(1, "apply", p.ID).Stdout, "halted", "Deployment")
	w.wantValues("default - -")

	w = newWorld(t)
	w.steer(1, "halted: ready failed pending", "apply", w.plan("-f", w.file(`
releases:
  - name: app
    chart: CHART
    selector: env
    test: true
    rollbackOnFailure: true
    values: [{inline: {test: ok}}, {selector: ring=canary, inline: {test: fail}}]
rollout: {parallel: 1}
`)).ID)
	w.wantValues("default - -")
}

func TestApprovalAndSoak(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.planApp("--set=workload=ok", "--wave=canary:ring=canary", "--soak=2s", "--approval")
	began := time.Now()
	out := w.Exits(4, "apply", p.ID)
	if took := time.Since(began); took < 2*time.Second {
		t.Errorf("the soak was over in %s", took)
	}
	id := w.detach(p)
	fleettest.Mentions(t, out.Stdout, "canary  1/1 ready, soaked 2s", "rest    awaiting approval", "flotilla rollout approve "+id)
	w.wantValues("- default -")
	fleettest.Mentions(t, w.Fails("rollout", "approve", id, "--only=canary"), "wave rest")
	w.steer(0, "succeeded: ready ready ready", "rollout", "approve", id)
	w.wantValues("default default default")
}

func TestAWorkloadThatBreaksBeforeTheSoakEndsHaltsTheRollout(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// The hook keeps the wave open for as long as the test needs. The short
	// timeout is only for the look after the soak.
	id := w.detach(w.plan("-f", w.file(`
releases:
  - {name: app, chart: CHART, clusters: [local], values: [inline: {hook: hang}]}
  - {name: app, chart: CHART, selector: env=prod, values: [inline: {workload: ok}], wait: false, timeout: 1s}
rollout:
  waves: [{count: 2, soak: 1s}]
`)))
	w.await(id, "running: applying ready pending")
	deployments := shared.Cluster(second).Client.AppsV1().Deployments(w.namespace)
	_, err := deployments.Patch(t.Context(), "app", "application/merge-patch+json",
		[]byte(`{"spec":{"template":{"metadata":{"annotations":{"testbed.flotilla.sh/outcome":"fail"}}}}}`), metav1.PatchOptions{})
	fleettest.Check(t, err)
	w.letGo(first)
	fleettest.Mentions(t, w.Exits(1, "rollout", "watch", id).Stdout, "halted", "after the soak", "Deployment")
	w.wantValues("default default -")
}

func TestInterruptDetachesAndPauseHolds(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	p := w.plan("-f", w.holding())
	var stderr strings.Builder
	apply := w.Command(t.Context(), "apply", p.ID)
	apply.Stderr = &stderr
	fleettest.Check(t, apply.Start())
	w.held(first)
	fleettest.Check(t, apply.Process.Signal(os.Interrupt))
	if err := apply.Wait(); apply.ProcessState.ExitCode() != 4 {
		t.Fatalf("%v, want exit status 4\n%s", err, &stderr)
	}
	fleettest.Mentions(t, stderr.String(), "Detached")

	id := w.detach(p)
	w.OK("rollout", "pause", id, "--detach")
	w.letGo(first)
	w.steer(0, "paused: ready pending pending", "rollout", "pause", id)
	w.steer(4, "paused: ready pending pending", "rollout", "watch", id)
	w.wantValues("new - -")
	w.steer(0, "succeeded: ready ready ready", "rollout", "resume", id)
	w.wantValues("new new new")
}
