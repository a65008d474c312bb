package observe_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func wantSample(t *testing.T, d *fleet.Daemon, patterns ...string) {
	t.Helper()
	fleettest.Eventually(t, func() error {
		page, err := d.Probe(t.Context(), "/metrics")
		for _, pattern := range patterns {
			if err == nil && !regexp.MustCompile("(?m)^"+pattern+"$").MatchString(page) {
				return fmt.Errorf("no sample %s in:\n%s", pattern, regexp.MustCompile(`(?m)^(#|go_|process_|\w+_bucket).*\n`).ReplaceAllString(page, ""))
			}
		}
		return err
	})
}

func TestMetricsCountWhatHappens(t *testing.T) {
	s := fleettest.NewScope(t, shared, fleet.GRPC)
	s.Flotilla.OK("install", "app", chart(t))
	s.Flotilla.OK("rollback", "app", "1")
	tamper(t, s)
	wantSample(t, shared.Server.Daemon,
		`flotilla_operations_total{outcome="succeeded",verb="rollback"} [1-9]\d*`, `flotilla_releases_drifted 1`,
		`flotilla_agents_connected{transport="nats"} 1`, `flotilla_clusters{state="online"} 3`, `flotilla_clusters_online 3`,
		`flotilla_phase_duration_seconds_count{phase="queue"} .*`, `flotilla_phase_duration_seconds_count{phase="render"} .*`,
		`flotilla_certificate_expiry_timestamp_seconds{use="server"} [1-9].*`)
	wantSample(t, s.Agent,
		`flotilla_commands_total{outcome="succeeded",verb="rollback"} [1-9]\d*`, `flotilla_step_duration_seconds_count{step="apply"} .*`,
		`flotilla_kubernetes_requests_total{code="201",method="POST"} .*`, `flotilla_certificate_expiry_timestamp_seconds{use="agent"} [1-9].*`)
	s.Flotilla.OK("uninstall", "app")
	wantSample(t, shared.Server.Daemon, `flotilla_releases_drifted 0`)

	install := s.Flotilla.Command(t.Context(), "install", "held", fleettest.Chart(t, fleettest.Files{"templates/hook.yaml": fleettest.HeldJob("pre-install")}))
	fleettest.Check(t, install.Start())
	wantSample(t, shared.Server.Daemon, `flotilla_queue_depth{state="running"} 1`, `flotilla_queue_oldest_seconds{state="running"} [\d.]*[1-9].*`)
	wantSample(t, s.Agent, `flotilla_agent_releases_changing 1`)
	_, _ = s.Flotilla.Run(t.Context(), "operation", "cancel", fleettest.JSON[[]struct{ ID string }](s.Flotilla, "operation", "list", "--unfinished")[0].ID)
	_ = install.Wait()
	wantSample(t, shared.Server.Daemon, `flotilla_queue_depth{state="running"} 0`, `flotilla_operations_total{outcome="cancelled",verb="install"} [1-9]\d*`)
}

func TestTheManualAndTheMonitoringFilesNameJustWhatIsExported(t *testing.T) {
	t.Parallel()
	exported := map[string]bool{}
	note := func(page string) {
		for _, family := range regexp.MustCompile(`(?m)^# TYPE (flotilla_\w+)`).FindAllStringSubmatch(page, -1) {
			exported[family[1]] = true
		}
	}
	t.Run("replicas", func(t *testing.T) { note(watchReplicas(t)) })
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		s.Flotilla.OK("install", "private-name", chart(t))
		hooks.want(t, s.Namespace, "operation.finished install succeeded")
		wantSample(t, shared.Server.Daemon, `flotilla_operation_duration_seconds_count.*`)
		page, err := daemonOf(s.Cluster).Probe(t.Context(), "/metrics")
		fleettest.Check(t, err)
		for _, name := range []string{"private-name", s.Namespace, "via-grpc", "via-nats", `"admin"`} {
			if strings.Contains(page, name) {
				t.Errorf("the open port tells of %s", name)
			}
		}
		note(page)
	}, fleet.Local, fleet.GRPC)

	for file, complete := range map[string]bool{"docs/operations.md": true, "deploy/monitoring/dashboard.json": true, "deploy/monitoring/alerts.yaml": false} {
		text, err := os.ReadFile("../../" + file)
		fleettest.Check(t, err)
		if strings.HasSuffix(file, ".json") && !json.Valid(text) {
			t.Errorf("%s is not JSON", file)
		}
		unnamed := maps.Clone(exported)
		for _, name := range regexp.MustCompile(`\b(flotilla_\w+?)(_bucket|_count|_sum)?\b`).FindAllStringSubmatch(string(text), -1) {
			if delete(unnamed, name[1]); !exported[name[1]] {
				t.Errorf("%s names %s, which is not exported", file, name[1])
			}
		}
		if complete && len(unnamed) > 0 {
			t.Errorf("%s lacks %s", file, slices.Sorted(maps.Keys(unnamed)))
		}
	}
}
