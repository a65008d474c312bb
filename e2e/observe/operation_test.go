package observe_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// call matches the server's span for any call of a user.
const call = ` > flotilla-server:flotilla\.v1\.\w+/\w+!? > `

func TestAnOperationIsOneTrace(t *testing.T) {
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		t.Parallel()
		executor := "flotilla-agent:"
		if s.Path == fleet.Local {
			executor = "flotilla-server:"
		}
		operation := "flotilla:flotilla install" + call + "flotilla-server:operation install > flotilla-server:"
		command := operation + "execute > " + executor + "command install > " + executor
		spans.want(t, traced(t, s.Flotilla, 0, "install", "app", chart(t)),
			operation+"queue", operation+"render", operation+"plan",
			operation+"survey > "+executor+"inspect > "+executor+"kubernetes GET",
			command+"check > "+executor+"kubernetes GET",
			command+"apply > "+executor+"kubernetes (PATCH|POST)",
			command+"record > "+executor+"kubernetes POST")

		spans.want(t, traced(t, s.Flotilla, 1, "upgrade", "app", chart(t), "--set=value=broken"),
			"flotilla:flotilla upgrade!"+call+"flotilla-server:operation upgrade! > flotilla-server:execute! > "+
				executor+"command upgrade! > "+executor+"apply! > "+executor+"kubernetes PATCH!")
	})
}

func TestEventsAndWebhooksTellOfOperationsAndDrift(t *testing.T) {
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		t.Parallel()
		s.Flotilla.OK("install", "app", chart(t), "--drift=correct")
		tamper(t, s)
		hooks.want(t, s.Namespace, "operation.finished install succeeded", "drift.found", "drift.corrected sync succeeded")
		fleettest.Mentions(t, s.Flotilla.Fails("upgrade", "app", chart(t), "--set=value=broken"), password)
		s.Flotilla.OK("uninstall", "app")

		hooks.want(t, s.Namespace, "operation.finished install succeeded", "drift.found", "drift.corrected sync succeeded",
			"operation.finished upgrade failed rejected", "operation.finished uninstall succeeded")
		wantEvents(t, s, s.Namespace, "Normal InstallStarted", "Normal InstallSucceeded", "Normal DriftCorrected",
			"Normal UpgradeStarted", "Warning UpgradeFailed", "Normal UninstallStarted", "Normal UninstallSucceeded")
	})
}

func TestEventsReachANamespaceThatTheInstallCreates(t *testing.T) {
	t.Parallel()
	s := fleettest.NewScope(t, shared, fleet.GRPC)
	namespace := s.Namespace + "-new"
	fleettest.NewTool(t, shared.CLI).OK("install", "app", chart(t), "--cluster", s.Name, "-n", namespace, "--create-namespace")
	wantEvents(t, s, namespace, "Normal InstallStarted", "Normal InstallSucceeded")
}

func TestEveryLineAboutAnOperationHasItsID(t *testing.T) {
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		t.Parallel()
		// With drift off, only the operation has to do with the namespace.
		s.Flotilla.OK("install", "app", chart(t), "--drift=off")
		id := fleettest.JSON[[]struct{ ID string }](s.Flotilla, "operation", "list")[0].ID
		hooks.want(t, s.Namespace, "operation.finished install succeeded")

		var messages []string
		for _, d := range slices.Compact([]*fleet.Daemon{shared.Server.Daemon, daemonOf(s.Cluster)}) {
			log, err := os.ReadFile(d.Command.Log)
			fleettest.Check(t, err)
			if strings.Contains(string(log), password) {
				t.Errorf("%s holds the password", d.Command.Log)
			}
			for line := range strings.Lines(string(log)) {
				var entry struct {
					Message   string `json:"@message"`
					Operation string `json:"operation"`
				}
				if !strings.HasSuffix(line, "\n") {
					continue
				}
				fleettest.Check(t, json.Unmarshal([]byte(line), &entry))
				if entry.Operation == id {
					messages = append(messages, entry.Message)
				} else if strings.Contains(line, s.Namespace) || strings.Contains(line, id) {
					t.Errorf("a line lacks operation %s: %s", id, line)
				}
			}
		}
		fleettest.Mentions(t, strings.Join(messages, "\n"), "operation accepted", "command started", "step started", "Kubernetes answered", "command ended")
	})
}

func tamper(t *testing.T, s *fleettest.Scope) {
	t.Helper()
	_, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Patch(t.Context(), "settings", types.MergePatchType, []byte(`{"data":{"value":"edited"}}`), metav1.PatchOptions{})
	fleettest.Check(t, err)
}

func wantEvents(t *testing.T, s *fleettest.Scope, namespace string, want ...string) {
	t.Helper()
	eventuallyJust(t, want, func() (reasons []string) {
		events, err := s.Client.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=app"})
		fleettest.Check(t, err)
		for _, event := range events.Items {
			if strings.Contains(event.Message, password) || !strings.Contains(event.Message, "operation op-") {
				t.Fatalf("an Event says %q", event.Message)
			}
			reasons = append(reasons, event.Type+" "+event.Reason)
		}
		return reasons
	})
}
