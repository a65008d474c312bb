package plan_test

import (
	"strings"
	"testing"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
)

func TestABrokenHookStopsOnlyTheVerbThatRunsIt(t *testing.T) {
	verbs := map[string]flotillav1.Verb{
		"post-install": flotillav1.Verb_VERB_INSTALL, "pre-upgrade": flotillav1.Verb_VERB_UPGRADE,
		"pre-delete": flotillav1.Verb_VERB_UNINSTALL, "test": flotillav1.Verb_VERB_TEST,
	}
	for event, due := range verbs {
		broken := hook("kind: Pod\nmetadata: {name: no-api-version}\n", 0, event)
		for _, verb := range verbs {
			if _, err := makePlan(plan.Input{Verb: verb}, nil, broken); (err != nil) != (verb == due) {
				t.Errorf("%s with a broken %s hook: %v", verb, event, err)
			}
		}
	}
}

func TestAnEmptyCABundleIsNotApplied(t *testing.T) {
	out, err := makePlan(plan.Input{Verb: flotillav1.Verb_VERB_UPGRADE}, []string{`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: v}
webhooks: [{clientConfig: {caBundle: ""}}, {clientConfig: {caBundle: null}}, {clientConfig: {caBundle: Y2E=}}, null]
`})
	if err != nil {
		t.Fatal(err)
	}
	const want = `[{"clientConfig":{}},{"clientConfig":{}},{"clientConfig":{"caBundle":"Y2E="}},null]`
	if got := string(out.Plan.GetSteps()[1].GetApply().GetObjects()[0].GetContent().GetData()); !strings.Contains(got, want) {
		t.Errorf("got %s, want %s in it", got, want)
	}
}
