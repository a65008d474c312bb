package replicas_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestRightsAndTheAuditLogAreTheSameOnEveryReplica(t *testing.T) {
	s := newSite(t, fleet.GRPC)
	token := fleettest.JSON[struct{ Token string }](s.at(0), "token", "create", s.namespace, "--role", "deployer", "--cluster", s.name, "-n", s.namespace).Token
	user := func(replica int) fleettest.Tool {
		return fleettest.NewTool(t, s.at(replica).WithEnv("FLOTILLA_TOKEN="+token))
	}
	dir := chart(t)
	s.at(0).OK("install", "app", dir, "--create-namespace", "--set", "value=first")

	// A user with so few rights needs a receipt for the chart, which one replica gives and the next honours.
	plan := fleettest.JSON[struct{ ID string }](user(1), "plan", "app", dir, "--set", "value=second")
	user(2).OK("apply", plan.ID)
	s.wantValue("second")

	s.at(0).OK("token", "revoke", s.namespace)
	user(1).Fails("status", "app")
	fleettest.Mentions(t, s.at(0).OK("audit", "--user", s.namespace), "upgrade", "revision=2")
}

// Nothing in the cluster changes with the resumption, so only the hint can cause the correction.
func TestTheHolderHearsOfAResumptionOnAnotherReplica(t *testing.T) {
	s := newSite(t, fleet.GRPC)
	other := s.at(s.holder() + 1)
	other.OK("install", "app", chart(t), "--create-namespace", "--set", "value=chart", "--drift", "correct")
	other.OK("suspend", "app")
	maps := kubernetes.Client.CoreV1().ConfigMaps(s.namespace)
	_, err := maps.Patch(t.Context(), "settings", types.MergePatchType, []byte(`{"data": {"value": "hand"}}`), metav1.PatchOptions{})
	fleettest.Check(t, err)
	fleettest.Eventually(t, func() error {
		if status := other.OK("status", "app"); !strings.Contains(status, "DRIFT") {
			return fmt.Errorf("no drift is known: %s", status)
		}
		return nil
	})

	other.OK("resume", "app")
	fleettest.Eventually(t, func() error {
		live, err := maps.Get(t.Context(), "settings", metav1.GetOptions{})
		if err == nil && live.Data["value"] != "chart" {
			err = fmt.Errorf("the value is still %q", live.Data["value"])
		}
		return err
	})
}
