package observe_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestTracesAndWebhooksOutliveTheServer(t *testing.T) {
	s, before := fleettest.NewScope(t, shared, fleet.NATS), fleettest.NewScope(t, shared, fleet.Local)
	lastTold := func(want string) {
		t.Helper()
		fleettest.Eventually(t, func() error {
			if told := hooks.about(s.Name); len(told) == 0 || told[len(told)-1] != want {
				return fmt.Errorf("of cluster %s it told %q, want %q last", s.Name, told, want)
			}
			return nil
		})
	}
	lastTold("cluster.online online")
	fleettest.Check(t, s.Agent.Signal(syscall.SIGTERM))
	fleettest.Check(t, s.Agent.Wait(t.Context()))
	lastTold("cluster.offline offline")

	hooks.down.Store(true)
	before.Flotilla.OK("install", "app", chart(t))
	trace := traced(t, s.Flotilla, 4, "install", "app", chart(t), "--offline=defer")
	// A killed server would lose the span that the rest descends from.
	spans.want(t, trace, "flotilla:flotilla install!?"+strings.TrimSuffix(call, " > "))
	fleettest.Check(t, shared.Server.Signal(syscall.SIGTERM))
	fleettest.Check(t, shared.Server.Wait(t.Context()))
	hooks.down.Store(false)
	fleettest.Check(t, shared.Server.Start(t.Context()))
	fleettest.Check(t, s.Agent.Start(t.Context()))
	fleettest.Check(t, shared.AwaitOnline(t.Context()))

	spans.want(t, trace, "flotilla:flotilla install!?"+call+"flotilla-server:operation install > flotilla-server:execute > flotilla-agent:command install")
	hooks.want(t, before.Namespace, "operation.finished install succeeded")
	lastTold("cluster.online online")
}

func TestARolloutIsTracedAndTold(t *testing.T) {
	t.Parallel()
	namespace := fleettest.NewScope(t, shared, fleet.Local).Namespace
	cli := fleettest.NewTool(t, shared.CLI)
	plan := func(args ...string) (planID, rolloutID string) {
		args = slices.Concat([]string{"plan", "--install", "--create-namespace", "-n", namespace, "--cluster=local,via-grpc,via-nats", "--wave=1"}, args)
		planID = fleettest.JSON[struct{ ID string }](cli, args...).ID
		return planID, "r-" + strings.TrimPrefix(planID, "p-")
	}

	planID, id := plan("app", chart(t), "--approval")
	trace := traced(t, cli, 4, "apply", planID)
	hooks.want(t, id, "rollout.waiting awaiting_approval")
	cli.OK("rollout", "approve", id)
	hooks.want(t, id, "rollout.waiting awaiting_approval", "rollout.finished succeeded")
	execute := "flotilla:flotilla apply!?" + call + `flotilla-server:operation \w+ > flotilla-server:execute > `
	spans.want(t, trace, execute+"flotilla-server:command install", execute+"flotilla-agent:command install")

	// A hook's fault is beyond what a plan can see.
	failing := fleettest.Chart(t, fleettest.Files{
		"templates/hook.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: hook\n  annotations: {helm.sh/hook: post-install}\ndata: {'bad key': x}\n",
	})
	planID, id = plan("other", failing)
	cli.Fails("apply", planID)
	wantSample(t, shared.Server.Daemon, `flotilla_rollouts{state="halted"} 1`)
	spans.want(t, traced(t, cli, 0, "rollout", "undo", id), "flotilla:flotilla rollout undo"+call+"flotilla-server:operation uninstall")
	hooks.want(t, id, "rollout.halted halted", "rollout.finished undone")
}
