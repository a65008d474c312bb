package replicas_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// No kubelet runs this hook, so its operation waits until the test ends it.
const hook = `{{ if .Values.hook }}
apiVersion: v1
kind: Pod
metadata: {name: gate, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
spec: {restartPolicy: Never, containers: [{name: main, image: registry.example/hook}]}
{{ end }}`

func chart(t *testing.T) string {
	return fleettest.Chart(t, fleettest.Files{"templates/hook.yaml": hook, "templates/map.yaml": fleettest.ConfigMap("settings", "{{ .Values.value | quote }}")})
}

func (s *site) wantValue(want string) {
	s.t.Helper()
	got, err := kubernetes.Client.CoreV1().ConfigMaps(s.namespace).Get(s.t.Context(), "settings", metav1.GetOptions{})
	if err != nil || got.Data["value"] != want {
		s.t.Errorf("the cluster has %v (%v), want %q", got.Data, err, want)
	}
}

// held starts an install, and returns once the CLI has shown that its hook runs.
// wait returns the rest of what it printed.
func (s *site) held(cli fleet.Program) (wait func() (string, error)) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	s.t.Cleanup(cancel)
	cmd := cli.Command(ctx, "install", "app", chart(s.t), "--create-namespace", "--set", "hook=true,value=held")
	pipe, err := cmd.StderrPipe()
	fleettest.Check(s.t, errors.Join(err, cmd.Start()))
	progress := bufio.NewReader(pipe)
	for all := ""; !strings.Contains(all, "gate"); {
		line, err := progress.ReadString('\n')
		if all += line; err != nil {
			s.t.Fatalf("the CLI never showed the hook: %v\n%s", cmd.Wait(), all)
		}
	}
	return func() (string, error) {
		rest, _ := io.ReadAll(progress)
		return string(rest), cmd.Wait()
	}
}

func TestAnyReplicaServesAnyCluster(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		holder := s.holder()
		second, third := s.at(holder+1), s.at(holder+2)
		for _, cli := range []fleettest.Tool{second, third} {
			if got := statusOf(t, cli.Program, s.name); got.State != "online" || !strings.HasSuffix(t.Name(), got.Transport) {
				t.Errorf("another replica shows %+v", got)
			}
		}

		// One replica runs it, a second shows its events, and the third cancels it.
		wait := s.held(second.Program)
		third.OK("operation", "cancel", fleettest.JSON[[]struct{ ID string }](third, "operation", "list")[0].ID)
		if rest, err := wait(); err == nil || !strings.Contains(rest, "cancel") {
			t.Errorf("the cancelled install ended with %v: %s", err, rest)
		}

		second.OK("upgrade", "--install", "app", chart(t), "--set", "value=first")
		s.wantValue("first")
		fleettest.Mentions(t, third.OK("plan", "app", chart(t), "--set", "value=second"), "first", "second")

		fleettest.JSON[struct{}](third, "cluster", "remove", s.name)
		if err := s.agent.Wait(t.Context()); !errors.As(err, new(*exec.ExitError)) {
			t.Errorf("the agent of a removed cluster ended with %v", err)
		}
	})
}

func TestAReplicaThatStopsHandsItsWorkOver(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		holder := s.holder()
		replicas.Balancer.Next(holder)
		wait := s.held(replicas.CLI.With("--cluster", s.name, "-n", s.namespace))
		pods := kubernetes.Client.CoreV1().Pods(s.namespace)
		var before types.UID
		fleettest.Eventually(t, func() error {
			pod, err := pods.Get(t.Context(), "gate", metav1.GetOptions{})
			before = pod.UID
			return err
		})

		// One is told to stop, and the other gets no word out.
		signal := map[string]syscall.Signal{"edge-1": syscall.SIGTERM, "edge-3": syscall.SIGKILL}[s.name]
		fleettest.Check(t, replicas.Servers[holder].Signal(signal))
		if err := replicas.Servers[holder].Wait(t.Context()); err != nil && signal == syscall.SIGTERM {
			t.Errorf("the replica ended with %v", err)
		}
		fleettest.Check(t, replicas.Servers[holder].Start(t.Context()))
		after, err := pods.Patch(t.Context(), "gate", types.MergePatchType, []byte(`{"status": {"phase": "Succeeded"}}`), metav1.PatchOptions{}, "status")
		fleettest.Check(t, err)
		if rest, err := wait(); err != nil || after.UID != before {
			t.Errorf("the install ended with %v, and its hook was %s and then %s: %s", err, before, after.UID, rest)
		}
		s.wantValue("held")
	})
}

func TestAServerWithoutNATSIsRefusedBesideOthers(t *testing.T) {
	args := []string{"--data-dir", t.TempDir(), "--listen", testbed.FreeAddr(), "--probe-listen", testbed.FreeAddr(), "--nats-listen", ""}
	server := fleettest.NewTool(t, fleet.Program{Path: replicas.Servers[0].Command.Path})
	fleettest.Mentions(t, server.Fails(slices.Concat(args, replicas.StoreArgs)...), "is using this store", "--nats-url")

	args = append(args, "--nats-url", replicas.Brokers[0].URL)
	fleettest.Mentions(t, server.Fails(args...), "can't join NATS", "Authorization Violation")
	fleettest.Mentions(t, server.Fails(slices.Concat(args, fleet.NATSLogin("edge-1"))...), "deploy/nats/permissions.conf")
}

func TestARolloutIsSteeredFromAnyReplica(t *testing.T) {
	s := newSite(t, fleet.GRPC)
	plan := fleettest.JSON[struct{ ID string }](s.at(0), "plan", "app", chart(t), "--create-namespace", "--set", "value=approved", "--approval")
	if out, _ := s.at(1).Run(t.Context(), "apply", plan.ID); out.Status != 4 {
		t.Fatalf("the rollout does not await approval: %+v", out)
	}
	id := "r" + strings.TrimPrefix(plan.ID, "p")
	s.at(2).OK("rollout", "approve", id)
	s.wantValue("approved")
	fleettest.Mentions(t, s.at(0).OK("rollout", "undo", id), "undone")
}
