package observe_test

import (
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// watchReplicas installs through each of three replicas, of which one holds the
// cluster, checks what they tell of that, and returns the metrics of one.
func watchReplicas(t *testing.T) string {
	var told receiver
	receiving := httptest.NewServer(&told)
	defer receiving.Close()
	tracing := []string{"--trace", "--trace-endpoint", collectorURL}
	replicas, err := fleet.StartReplicas(t.Context(), fleet.Options{
		Dir: t.TempDir(), AgentArgs: tracing,
		ServerArgs: slices.Concat(tracing, []string{"--events-addr", receiving.URL, "--events-secret", webhookSecret, "--events-offline-after=1s"}),
	})
	fleettest.Check(t, err)
	defer replicas.Stop()

	s := fleettest.NewScope(t, shared, fleet.NATS)
	token, err := replicas.AddCluster(t.Context(), "edge")
	fleettest.Check(t, err)
	agent := replicas.Agent("edge", "--join", token, "--kubeconfig", s.Kubeconfig, "--namespace", s.Namespace)
	fleettest.Check(t, agent.Start(t.Context()))
	defer agent.Kill()

	for i, server := range replicas.Servers {
		wantSample(t, server.Daemon, `flotilla_clusters{state="online"} 1`)
		namespace := s.Namespace + "-" + strconv.Itoa(i)
		cli := fleettest.NewTool(t, replicas.CLI.With("--server", server.Addr, "--cluster=edge", "-n", namespace))
		spans.want(t, traced(t, cli, 0, "install", "app", chart(t), "--create-namespace"),
			"flotilla:flotilla install"+call+"flotilla-server:operation install > flotilla-server:execute > flotilla-agent:command install")
		told.want(t, namespace, "operation.finished install succeeded")
	}
	told.want(t, "edge", "cluster.online online")
	page, err := replicas.Servers[0].Probe(t.Context(), "/metrics")
	fleettest.Check(t, err)
	return page
}
