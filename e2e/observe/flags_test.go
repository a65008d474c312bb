package observe_test

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// patches upgrades one of a release's three objects, and counts the requests that
// the check and the applies made for that.
func patches(t *testing.T, s *fleettest.Scope) (dryRuns, writes int) {
	t.Helper()
	s.Flotilla.OK("install", "app", chart(t), "--drift=correct")
	trace := traced(t, s.Flotilla, 0, "upgrade", "app", chart(t), "--set=value=new")
	spans.want(t, trace, "flotilla:.*:command upgrade")
	for _, line := range spans.lineages(trace) {
		if strings.HasSuffix(line, ":kubernetes PATCH") && strings.Contains(line, ":check > ") {
			dryRuns++
		} else if strings.HasSuffix(line, ":kubernetes PATCH") && strings.Contains(line, ":apply > ") {
			writes++
		}
	}
	return dryRuns, writes
}

func TestFlagsSwitchTheirFeatures(t *testing.T) {
	want := func(path fleet.Path, wantDryRuns, wantWrites int) *fleettest.Scope {
		t.Helper()
		s := fleettest.NewScope(t, shared, path)
		if dryRuns, writes := patches(t, s); dryRuns != wantDryRuns || writes != wantWrites {
			t.Errorf("over %s: %d dry runs and %d writes, want %d and %d", path, dryRuns, writes, wantDryRuns, wantWrites)
		}
		return s
	}
	want(fleet.GRPC, 1, 1)
	agent, profiles := shared.Cluster(fleet.GRPC).Agent, testbed.FreeAddr()
	restartWith(t, agent, "--feature-gates=SkipUnchanged=false,KubernetesEvents=false", "--pprof", "--pprof-listen", profiles)
	wantProfilesOnlyAt(t, profiles, agent)
	quiet := want(fleet.GRPC, 3, 3)
	restartWith(t, shared.Server.Daemon, "--feature-gates=Preflight=false,DriftCorrection=false")
	s := want(fleet.NATS, 0, 1)

	tamper(t, s)
	hooks.want(t, s.Namespace, "operation.finished install succeeded", "operation.finished upgrade succeeded", "drift.found")
	fleettest.Mentions(t, s.Flotilla.OK("drift", "app"), "edited")
	if operations := fleettest.JSON[[]struct{ Verb string }](s.Flotilla, "operation", "list"); len(operations) != 2 {
		t.Errorf("the drift was corrected: %v", operations)
	}
	wantEvents(t, quiet, quiet.Namespace)
	s.Flotilla.OK("uninstall", "app")
}

func wantProfilesOnlyAt(t *testing.T, address string, agent *fleet.Daemon) {
	t.Helper()
	for path, want := range map[string]int{"heap": http.StatusOK, "goroutine": http.StatusOK, "cmdline": http.StatusNotFound} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/debug/pprof/"+path, nil)
		fleettest.Check(t, err)
		response, err := http.DefaultClient.Do(request)
		fleettest.Check(t, err)
		size, _ := io.Copy(io.Discard, response.Body)
		if _ = response.Body.Close(); response.StatusCode != want || size == 0 {
			t.Errorf("%s: status %d with %d bytes, want %d", path, response.StatusCode, size, want)
		}
	}
	if _, err := agent.Probe(t.Context(), "/debug/pprof/heap"); err == nil {
		t.Error("the probe port serves profiles")
	}
}

func TestBadFlagsStopTheStart(t *testing.T) {
	t.Parallel()
	server := fleettest.NewTool(t, fleet.Program{Path: shared.Server.Command.Path, Args: []string{
		"--data-dir", t.TempDir(), "--listen=127.0.0.1:0", "--probe-listen=127.0.0.1:0", "--nats-listen=",
	}})
	agent := fleettest.NewTool(t, fleet.Program{Path: shared.Agent("refused").Command.Path, Args: []string{"--kubeconfig", shared.Cluster(fleet.GRPC).Kubeconfig}})
	for _, daemon := range []fleettest.Tool{server, agent} {
		fleettest.Mentions(t, daemon.Fails("--feature-gates=Preflight=false,Teleport=true"), `unknown feature gate "Teleport"`, "KubernetesEvents, Preflight, SkipUnchanged")
		fleettest.Mentions(t, daemon.Fails("--pprof", "--pprof-listen=:6060"), "loopback")
		fleettest.Mentions(t, daemon.Fails("--trace", "--trace-endpoint=localhost:4318"), "must be a URL")
	}
	fleettest.Mentions(t, server.Fails("--events-addr=http://127.0.0.1:1"), "needs a secret")
}

func TestACollectorThatNeverAnswersCostsOnlyAWarning(t *testing.T) {
	t.Parallel()
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	fleettest.Check(t, err)
	defer silent.Close()
	// With this timeout of the exporter's, only the CLI's own limit ends the wait.
	out, err := shared.CLI.WithEnv("OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_EXPORT_TIMEOUT=3600000").
		Run(t.Context(), "cluster", "list", "--trace", "--trace-endpoint=http://"+silent.Addr().String())
	fleettest.Check(t, err)
	fleettest.Mentions(t, out.Stderr, "Trace ID", "was not sent")
	fleettest.Mentions(t, out.Stdout, "via-grpc")
}

func TestTheCLIJoinsAPipelinesTrace(t *testing.T) {
	t.Parallel()
	const id = "0123456789abcdef0123456789abcdef"
	if got := traced(t, fleettest.NewTool(t, shared.CLI.WithEnv("TRACEPARENT=00-"+id+"-0123456789abcdef-01")), 0, "cluster", "list"); got != id {
		t.Errorf("the trace is %s, want %s", got, id)
	}
	spans.want(t, id, `\? > flotilla:flotilla cluster list > flotilla-server:.*ListClusters`)
}
