package drift_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const hook = `{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: "post-install,pre-upgrade,post-upgrade"}}}`

func TestOnlyWhatDriftedIsPutBack(t *testing.T) {
	onEach(t, func(s scene) {
		dir := chart(s.T, hook, fleettest.ConfigMap("c", "chart"))
		s.Flotilla.OK("install", "app", dir, "--drift", "correct", "--drift-ignore", "ConfigMap/a:data.tuned")
		versions := func() (all string) {
			for _, name := range []string{"hook", "c"} {
				live, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(s.Context(), name, metav1.GetOptions{})
				fleettest.Check(s.T, err)
				all += live.ResourceVersion + " "
			}
			return all
		}
		before := versions()
		s.editA("tuned", "hand")
		s.editA("value", "hand")
		s.remove("b")
		s.awaitValue("a", "chart")
		s.awaitValue("b", "chart")
		s.awaitKnown("")
		s.want("the ignored field", s.ConfigMap("a")["tuned"], "hand")
		s.want("the versions of the hook and the untouched object", versions(), before)
		s.WantHistory("app", "1 deployed")
		s.want("Helm's history", fleettest.History(s.Helm, "app"), "1 deployed")

		s.Flotilla.OK("upgrade", "app", dir)
		s.want("the ignored field after an upgrade", s.ConfigMap("a")["tuned"], "chart")
	})
}

func TestCorrectionsBackOffInAFight(t *testing.T) {
	onEach(t, func(s scene) {
		s.Flotilla.OK("install", "app", chart(s.T), "--drift", "correct")
		// However slow the machine, some pause is at last longer than a round of the fight.
		fleettest.Eventually(s.T, func() error {
			s.editA("value", "hand")
			if reports := fleettest.JSON[[]report](s.Flotilla, "drift"); len(reports) == 0 || reports[0].Corrections == 0 {
				return fmt.Errorf("no correction is held back: %+v", reports)
			}
			return nil
		})
		s.awaitValue("a", "chart")
	}, fleet.GRPC)
}

func TestHelmsWorkIsNeverUndone(t *testing.T) {
	onEach(t, func(s scene) {
		s.Flotilla.OK("install", "app", chart(s.T), "--drift", "correct")
		s.Helm.OK("upgrade", "app", chart(s.T, fleettest.ConfigMap("added", "helm")), "--set", "value=helm")
		s.want("the drift", s.drift("app")+s.syncs(), "")
		s.remove("added")
		s.awaitValue("added", "helm")
		s.want("the value that Helm set", s.ConfigMap("a")["value"], "helm")
		s.await("the server's operations", s.syncs, "succeeded")

		s.Helm.OK("uninstall", "app")
		// Another release's correction shows that the server has seen the deletions.
		s.Flotilla.OK("install", "later", fleettest.Chart(s.T, fleettest.Files{"templates/c.yaml": fleettest.ConfigMap("c", "chart")}), "--drift", "correct")
		s.remove("c")
		s.awaitValue("c", "chart")
		left, err := s.Client.CoreV1().ConfigMaps(s.Namespace).List(s.Context(), metav1.ListOptions{})
		fleettest.Check(s.T, err)
		s.want("the ConfigMaps", fmt.Sprint(len(left.Items)), "1")
	})
}

func TestAnObjectThatAnotherReleaseTookStaysTaken(t *testing.T) {
	onEach(t, func(s scene) {
		s.Flotilla.OK("install", "app", chart(s.T), "--drift", "correct")
		s.Flotilla.OK("install", "heir", fleettest.Chart(s.T, fleettest.Files{"templates/a.yaml": fleettest.ConfigMap("a", "heir")}), "--take-ownership")
		s.remove("b")
		s.awaitValue("b", "chart")
		s.want("the value", s.ConfigMap("a")["value"], "heir")
		fleettest.Mentions(s.T, s.drift("app"), `meta.helm.sh/release-name"] "heir">"app"`)
	}, fleet.Local)
}

func TestASuspendedReleaseIsLeftAsItIs(t *testing.T) {
	onEach(t, func(s scene) {
		dir := chart(s.T)
		s.Flotilla.OK("install", "app", dir, "--drift", "correct")
		fleettest.Mentions(s.T, s.Flotilla.OK("suspend", "app", "--reason", "an incident"), "suspended by ")
		s.editA("value", "hand")
		s.awaitKnown(editedA)
		for _, change := range [][]string{{"upgrade", "app", dir}, {"rollback", "app", "1"}, {"uninstall", "app"}, {"eject", "app"}} {
			fleettest.Mentions(s.T, s.Flotilla.Fails(change...), "was suspended by", "an incident", "flotilla resume app")
		}
		fleettest.Mentions(s.T, s.Flotilla.OK("status", "app"), "SUSPENDED: by ", "an incident")
		fleettest.Mentions(s.T, s.Flotilla.OK("list", "-o", "json"), `"reason":"an incident"`)
		s.want("the server's operations, and the value", s.syncs()+s.ConfigMap("a")["value"], "hand")

		fleettest.Mentions(s.T, s.Flotilla.OK("resume", "app"), "resumed")
		s.awaitValue("a", "chart")
		fleettest.Mentions(s.T, s.Flotilla.OK("resume", "app"), "was not suspended")
		s.Flotilla.OK("uninstall", "app")
		fleettest.Mentions(s.T, s.Flotilla.Fails("suspend", "app"), "not found")
	})
}
