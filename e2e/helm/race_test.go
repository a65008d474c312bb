package helm_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// holdUpgrade starts an upgrade to the value "held", and returns once it waits for
// a Pod that hangs. Its standard error may be read when it has ended.
func (s scene) holdUpgrade(tool fleettest.Tool) (*exec.Cmd, *strings.Builder) {
	s.t.Helper()
	var stderr strings.Builder
	cmd := tool.Command(s.t.Context(), "upgrade", "web", s.chart, "--set", "value=held,outcome=hang", "--wait")
	cmd.Stderr = &stderr
	fleettest.Check(s.t, cmd.Start())
	s.awaitHanging()
	return cmd, &stderr
}

func (s scene) awaitHanging() {
	s.t.Helper()
	fleettest.Eventually(s.t, func() error {
		if len(s.hanging()) == 0 {
			return errors.New("no Pod hangs")
		}
		return nil
	})
}

func (s scene) hanging() (names []string) {
	s.t.Helper()
	pods, err := s.Client.CoreV1().Pods(s.Namespace).List(s.t.Context(), metav1.ListOptions{})
	fleettest.Check(s.t, err)
	for _, pod := range pods.Items {
		if pod.Annotations[testbed.OutcomeAnnotation] == testbed.OutcomeHang && pod.DeletionTimestamp == nil {
			names = append(names, pod.Name)
		}
	}
	return names
}

func (s scene) letPodsGo() {
	s.t.Helper()
	for _, name := range s.hanging() {
		fleettest.LetGo(s.t, s.Client.CoreV1().Pods(s.Namespace), name)
	}
}

func TestHelmAtWorkIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.deploy(s.Flotilla, "one")
	helm, _ := s.holdUpgrade(s.Helm)
	done := s.noWrites()
	fleettest.Mentions(t, s.Flotilla.Fails("upgrade", "web", s.chart), "Helm is at work", "pending-upgrade")
	done()
	s.letPodsGo()
	fleettest.Check(t, helm.Wait())
	s.awaitHistory("1 superseded, 2 deployed")
}

func TestKilledHelmIsRecoveredFrom(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.deploy(s.Helm, "one")
	helm, _ := s.holdUpgrade(s.Helm)
	fleettest.Check(t, helm.Process.Kill())
	_ = helm.Wait()
	fleettest.Mentions(t, s.Helm.Fails("upgrade", "web", s.chart), "in progress")

	fleettest.Mentions(t, s.Flotilla.Fails("adopt", "web"), "pending-upgrade", "--force")
	s.Flotilla.OK("adopt", "web", "--force")
	s.WantHistory("web", "1 deployed, 2 failed")
	s.Flotilla.OK("rollback", "web", "1", "--wait")
	s.wantValue("one")
	s.deploy(s.Helm, "four")
	s.awaitHistory("1 superseded, 2 failed, 3 superseded, 4 deployed")
}

func TestHelmOvertakesAnUpgrade(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	s.deploy(s.Flotilla, "one")
	flotilla, stderr := s.holdUpgrade(s.Flotilla)
	// Flotilla leaves no pending record, so Helm is not locked out. Its Pod hangs
	// too, so that Flotilla's wait ends only after Helm has.
	s.deploy(s.Helm, "held", "--set", "outcome=hang,extra=yes")
	s.letPodsGo()
	if flotilla.Wait() == nil {
		t.Error("the upgrade succeeded, though Helm has its number")
	}
	fleettest.Mentions(t, stderr.String(), "changed with Helm meanwhile", "revision 2")
	s.awaitHistory("1 superseded, 2 deployed")
	fleettest.Mentions(t, s.Flotilla.OK("get", "values", "web"), "extra")
	s.ConfigMap("extra")
}

func TestHelmUninstallsDuringAnUpgrade(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{"templates/gate.yaml": hookPod("gate", "post-upgrade", "hang")})
	s.deploy(s.Flotilla, "one")
	flotilla := s.Flotilla.Command(t.Context(), "upgrade", "web", s.chart)
	fleettest.Check(t, flotilla.Start())
	s.awaitHanging()
	s.Helm.OK("uninstall", "web", "--keep-history")
	s.letPodsGo()
	if flotilla.Wait() == nil {
		t.Error("the upgrade succeeded, though the release is uninstalled")
	}
	s.awaitHistory("1 uninstalled")
	s.wantHistories("1 uninstalled")
	s.wantGone("web")
}
