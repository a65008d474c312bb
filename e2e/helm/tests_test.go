package helm_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func hookPod(name, event, outcome string) string {
	return fmt.Sprintf(`---
apiVersion: v1
kind: Pod
metadata:
  name: %s
  labels: {hook: "yes"}
  annotations: {helm.sh/hook: %s, testbed.flotilla.sh/outcome: %s}
spec: {restartPolicy: Never, containers: [{name: main, image: app}]}
`, name, event, outcome)
}

func (s scene) wantHookPods(want string) {
	s.t.Helper()
	pods, err := s.Client.CoreV1().Pods(s.Namespace).List(s.t.Context(), metav1.ListOptions{LabelSelector: "hook"})
	fleettest.Check(s.t, err)
	var names []string
	for _, pod := range pods.Items {
		names = append(names, pod.Name)
	}
	if got := strings.Join(names, " "); got != want {
		s.t.Fatalf("the hooks' Pods are %q, want %q", got, want)
	}
}

func TestTestsWithFilters(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{"templates/tests.yaml": hookPod("a", "test", "none") + hookPod("b", "test", "none") + hookPod("c", "test", "fail")})
	s.deploy(s.Flotilla, "one")
	s.wantHookPods("")

	out := s.Flotilla.Exits(0, "test", "web", "--filter", "name=b")
	if strings.Contains(out.Stdout+out.Stderr, lastLine) {
		t.Errorf("logs that were not asked for:\n%s%s", out.Stdout, out.Stderr)
	}
	s.wantHookPods("b")
	s.Flotilla.OK("test", "web", "--filter", "!name=c")
	s.wantHookPods("a b")

	fleettest.Mentions(t, s.Flotilla.Fails("test", "web"), "Pod "+s.Namespace+"/c failed", "exited with code 1", lastLine)
	s.wantHistories("1 deployed")
	for _, tool := range []fleettest.Tool{s.Flotilla, s.Helm} {
		status := strings.Join(strings.Fields(tool.OK("status", "web")), " ")
		if strings.Count(status, "Phase: Succeeded") != 2 || strings.Count(status, "Phase: Failed") != 1 {
			t.Errorf("%s shows the runs as: %s", tool.Path, status)
		}
	}
}

func TestLogsComeWhileATestRuns(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{"templates/tests.yaml": hookPod("slow", "test", "hang")})
	s.deploy(s.Flotilla, "one")
	s.liveUntil(lastLine, s.letPodsGo, "test", "web", "--logs")
}

func TestAdoptedTestRunsAreShown(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{"templates/tests.yaml": hookPod("a", "test", "none")})
	s.deploy(s.Helm, "one")
	s.Helm.OK("test", "web")
	s.Flotilla.OK("adopt", "web")
	fleettest.Mentions(t, s.Flotilla.OK("status", "web"), "TEST SUITE:     a", "Succeeded")
}
