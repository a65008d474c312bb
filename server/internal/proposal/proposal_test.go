package proposal

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/digest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func testFleet() fleet {
	return fleet{"a": {"env": "dev"}, "b": {"env": "prod"}, "c": {"env": "prod"}, "d": {"env": "prod"}, "e": {"env": "prod"}}
}

func releaseSpec(name, selector string, dependsOn ...string) *flotillav1.ReleaseSpec {
	for i := range dependsOn {
		dependsOn[i] = "ns/" + dependsOn[i]
	}
	return &flotillav1.ReleaseSpec{Targets: &flotillav1.Targets{Selector: selector}, DependsOn: dependsOn, Upgrade: &flotillav1.UpgradeReleaseRequest{
		Release: &flotillav1.ReleaseRef{Namespace: "ns", Name: name}, Chart: &flotillav1.ChartInput{Digest: digest.Of(nil)},
	}}
}

func TestResolve(t *testing.T) {
	for want, releases := range map[string][]*flotillav1.ReleaseSpec{
		"ns/db[], ns/api[ns/db], ns/web[ns/db ns/api], ": {releaseSpec("web", "env", "api"), releaseSpec("api", "env", "db"), releaseSpec("db", "env")},
		"ns/db[], ns/db[], ns/web[ns/db ns/db], ":        {releaseSpec("db", "env=dev"), releaseSpec("db", "env=prod"), releaseSpec("web", "env", "db")},
		"cycle: ns/api → ns/db → ns/api":                 {releaseSpec("web", "env", "api"), releaseSpec("api", "env", "db"), releaseSpec("db", "env", "api")},
		`depends on "ns/db", which is not in the plan`:   {releaseSpec("web", "env", "db")},
		"which does not target its cluster a":            {releaseSpec("web", "env", "db"), releaseSpec("db", "env=prod")},
		"twice for cluster a":                            {releaseSpec("web", "env"), releaseSpec("web", "env=dev")},
		`the selector "env=test" matches no cluster`:     {releaseSpec("web", "env=test")},
		"names no cluster and has no selector":           {releaseSpec("web", "")},
		"names no chart":                                 {{Targets: &flotillav1.Targets{Selector: "env"}, Upgrade: &flotillav1.UpgradeReleaseRequest{Release: &flotillav1.ReleaseRef{Namespace: "ns", Name: "web"}}}},
	} {
		specs, err := resolve(releases, testFleet())
		got := fmt.Sprint(err)
		for _, s := range specs {
			var needs []string
			for _, need := range s.needs {
				needs = append(needs, need.name)
			}
			got += fmt.Sprintf("%s%v, ", s.name, needs)
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAssign(t *testing.T) {
	for want, waves := range map[string][]*flotillav1.Wave{
		"all[a b c d e] ":                      nil,
		"canary[b] wave-2[a c] rest[d e] ":     {{Name: "canary", Selector: "env=prod", Count: 1}, {Percent: 21}},
		"wave-1[a] rest[b c d e] needs a yes ": {{Selector: "env=dev"}, {Selector: "env=dev", Approval: true}},
	} {
		got := ""
		for _, wave := range assign(&flotillav1.Strategy{Waves: waves}, testFleet(), strings.Fields("a b c d e"), nil) {
			if got += fmt.Sprintf("%s%v ", wave.GetWave().GetName(), wave.GetClusters()); wave.GetWave().GetApproval() {
				got += "needs a yes "
			}
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	misspelt := &flotillav1.Strategy{Waves: []*flotillav1.Wave{{Name: "canary", Selector: "env=dve"}}}
	if err := checkStrategy(misspelt, testFleet()); err == nil || !strings.Contains(err.Error(), "wave canary") {
		t.Errorf("a wave that matches nothing: %v", err)
	}
}

func TestAWaveWhoseCanaryIsUnplannedNeedsApproval(t *testing.T) {
	strategy := &flotillav1.Strategy{Waves: []*flotillav1.Wave{{Name: "canary", Selector: "env=dev"}}}
	for unplanned, want := range map[string]bool{"a": true, "e": false, "": false} {
		waves := assign(strategy, testFleet(), strings.Fields("b c d"), strings.Fields(unplanned))
		if len(waves) != 1 || waves[0].GetWave().GetApproval() != want {
			t.Errorf("with %q unplanned: %v", unplanned, waves)
		}
	}
}

func TestValuesFromSecretsAreHiddenInOtherObjects(t *testing.T) {
	var s secrets
	s.add(map[string]any{"password": `p"<w0rd`, "pin": 480921.0, "pem": []any{"line one\nline two\n"}, "on": true, "id": "a"})
	for after, want := range map[string]bool{
		`"postgres://u:p\"\u003cw0rd@db"`: true,
		`{"auth":"cCI8dzByZA=="}`:         true,
		`480921`:                          true,
		`"key: |\n  line two\n"`:          true,
		`"nginx:1.29"`:                    false,
		`true`:                            false,
	} {
		field := &flotillav1.FieldDiff{Before: proto.String(`"old"`), After: proto.String(after)}
		group := &flotillav1.PlanGroup{Objects: []*flotillav1.ObjectDiff{{Fields: []*flotillav1.FieldDiff{field}}}, Problem: &flotillav1.Problem{Message: "bad 480921"}}
		s.hide(group)
		if field.GetHidden() != want || want && field.GetBefore()+field.GetAfter() != "" || group.GetProblem().GetMessage() != "bad (hidden)" {
			t.Errorf("%s became %v", after, group)
		}
	}
}
