package plan_test

import (
	"strings"
	"testing"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
)

func TestADeploymentFromExtensionsIsTheOneInApps(t *testing.T) {
	former := documents("apiVersion: extensions/v1beta1\nkind: Deployment\nmetadata: {name: web, labels: {since: helm2}}\n")
	inventory, err := plan.Listed(former, &flotillav1.ReleaseRef{Namespace: "shop"}, capabilities())
	if err != nil || inventory.GetItems()[0].GetRef().GetGroup() != "apps" {
		t.Fatalf("got %v, %v", inventory, err)
	}
	out, err := makePlan(plan.Input{Verb: flotillav1.Verb_VERB_UPGRADE, Former: former}, []string{"Deployment/web"})
	if err != nil {
		t.Fatal(err)
	}
	if got := string(out.Plan.GetSteps()[1].GetApply().GetObjects()[0].GetFormer().GetData()); !strings.Contains(got, "helm2") {
		t.Errorf("the former content is %q", got)
	}
}
