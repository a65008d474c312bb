package helm_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const lastLine = "simulated container: last line"

// liveUntil runs a command, calls seen when it has printed a line with the text
// and wants it then to succeed.
func (s scene) liveUntil(text string, seen func(), args ...string) {
	s.t.Helper()
	cmd := s.Flotilla.Command(s.t.Context(), args...)
	pipe, err := cmd.StdoutPipe()
	fleettest.Check(s.t, err)
	cmd.Stderr = cmd.Stdout
	fleettest.Check(s.t, cmd.Start())
	var output strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(pipe, &output)); lines.Scan(); {
		if seen != nil && strings.Contains(lines.Text(), text) {
			seen()
			seen = nil
		}
	}
	if err := cmd.Wait(); err != nil || seen != nil {
		s.t.Fatalf("%s: %v, and its output should have had %q:\n%s", args, err, text, &output)
	}
}

func TestWaitShowsWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.liveUntil("Available: 0/1", func() {
		s.awaitHanging()
		fleettest.Mentions(t, s.Flotilla.OK("status", "web"), "pending-install", "NOT READY", "0/1")
		s.letPodsGo()
	}, "install", "web", s.chart, "--set", "outcome=hang", "--wait")
	live, err := s.Client.AppsV1().Deployments(s.Namespace).Get(t.Context(), "web", metav1.GetOptions{})
	if err != nil || live.Status.ReadyReplicas != 1 {
		t.Errorf("after the wait: %v, %v", live.Status, err)
	}
}

func TestFailedWaitSaysWhy(t *testing.T) {
	for outcome, want := range map[string][]string{
		testbed.OutcomeFail:      {"CrashLoopBackOff", "exited with code 1", lastLine},
		testbed.OutcomeImagePull: {"ImagePullBackOff", "Failed to pull image"},
	} {
		t.Run(outcome, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, nil)
			// The Pod is in trouble before the wait begins, however slow the machine.
			s.deploy(s.Flotilla, "one", "--set", "outcome="+outcome)
			fleettest.Eventually(t, func() error {
				if status := s.Flotilla.OK("status", "web"); !strings.Contains(status, want[0]) {
					return fmt.Errorf("the status is\n%s", status)
				}
				return nil
			})
			stderr := s.Flotilla.Fails("upgrade", "web", s.chart, "--reuse-values", "--wait", "--timeout", "2s")
			fleettest.Mentions(t, stderr, append(want, "timed out", "Deployment "+s.Namespace+"/web", "Pod web-")...)
			s.wantHistories("1 deployed, 2 failed")
			fleettest.Mentions(t, s.Helm.OK("history", "web"), want[0])
		})
	}
}

func TestWaitForJobs(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{"templates/job.yaml": `apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 0
  template:
    metadata: {annotations: {testbed.flotilla.sh/outcome: fail}}
    spec: {restartPolicy: Never, containers: [{name: main, image: app}]}
`})
	s.deploy(s.Flotilla, "one", "--wait")
	fleettest.Mentions(t, s.Flotilla.Fails("upgrade", "web", s.chart, "--wait", "--wait-for-jobs"),
		"Job "+s.Namespace+"/migrate failed", "Pod migrate-", lastLine)
}

func TestStatusIsHelms(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{"templates/key.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: hunter2}}"})
	s.deploy(s.Flotilla, "one", "--wait")
	status := s.Flotilla.OK("status", "web")
	// Helm's tables are kubectl's. Their last column is an age, which moves on.
	_, tables, _ := strings.Cut(s.Helm.OK("status", "web"), "RESOURCES:")
	fleettest.Mentions(t, tables, "v1/Deployment", "v1/Pod(related)", "v1/Secret")
	for line := range strings.Lines(tables) {
		if cells := strings.Fields(line); len(cells) > 1 {
			fleettest.Mentions(t, strings.Join(strings.Fields(status), " "), strings.Join(cells[:len(cells)-1], " "))
		}
	}
	fleettest.Mentions(t, status, "v1/Pod(related)", "The value is one.", "OBSERVED")

	fleettest.Check(t, s.Client.CoreV1().ConfigMaps(s.Namespace).Delete(t.Context(), "web", metav1.DeleteOptions{}))
	got := fleettest.JSON[struct {
		Info struct {
			Resources map[string][]struct{ Data map[string]string }
		}
		Unready []struct{ Kind, Health string }
	}](s.Flotilla, "status", "web")
	if text := fmt.Sprint(got.Info.Resources["v1/Secret"], got.Unready); text != "[{map[password:]}] [{ConfigMap missing}]" {
		t.Errorf("the Secret's data and the unready objects are %s", text)
	}
}
