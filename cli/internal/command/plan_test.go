package command

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestFlagsMakeOrAmendAStrategy(t *testing.T) {
	const file = `parallel: 3 max_failures: 2 defer_for {seconds: 60} waves {name: "one" count: 1 parallel: 1 soak {seconds: 9}} waves {name: "rest" approval: true}`
	for _, c := range []struct{ from, args, want string }{
		{"", "", ""},
		{"", "--soak=1s --approval", `waves {name: "all" soak {seconds: 1} approval: true}`},
		{"", "--failure-budget=5% --offline=defer", `max_failures_percent: 5 defer_for {seconds: 86400}`},
		{
			"", "--wave=canary:ring=a,env!=b --wave=2 --wave=big:25% --approval",
			`waves {name: "canary" selector: "ring=a,env!=b"} waves {count: 2 approval: true} waves {name: "big" percent: 25 approval: true} waves {name: "rest" approval: true}`,
		},
		{file, "", file},
		{file, "--wave=3 --offline-expiry=1s", `parallel: 3 max_failures: 2 defer_for {seconds: 1} waves {count: 3}`},
		{file, "--soak=0 --approval=false --parallel=9 --failure-budget=0 --offline=fail", `parallel: 9 waves {name: "one" count: 1 soak {}} waves {name: "rest" soak {}}`},
	} {
		var f planFlags
		flags := pflag.NewFlagSet("plan", pflag.ContinueOnError)
		f.addPlanning(flags)
		from, want := &flotillav1.Strategy{}, &flotillav1.Strategy{}
		check(t, flags.Parse(strings.Fields(c.args)))
		check(t, prototext.Unmarshal([]byte(c.from), from))
		check(t, prototext.Unmarshal([]byte(c.want), want))
		if got := f.strategy(from); !proto.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", c.args, got, want)
		}
	}
}

func TestPlanAndRolloutRefuseWhatTheyWouldNotHonour(t *testing.T) {
	isolate(t)
	file := writeFile(t, filepath.Join(t.TempDir(), "fleet.yaml"), "releases:\n- name: web\n  chrat: ./web\n")
	for args, want := range map[string]string{
		"plan":                         "one fleet file",
		"plan web":                     "too few arguments",
		"plan -f FILE -f FILE":         "one fleet file",
		"plan -f FILE":                 `fleet.yaml, line 3: unknown key "chrat"`,
		"plan -f FILE.gone":            "no such file",
		"plan -f FILE --set a=1":       "--set does not go with a fleet file",
		"plan -f FILE --atomic":        "--rollback-on-failure does not go with a fleet file",
		"plan -f FILE --password x":    "helm registry login",
		"plan web ./c --dry-run":       "a plan changes nothing",
		"plan web ./c --wave 0":        "a number of clusters",
		"plan web ./c --wave 2.5%":     "whole percentage",
		"plan web ./c --wave canary:":  "a number of clusters",
		"plan web ./c --wave a=(":      "use a label selector",
		"plan web ./c --parallel 0":    "at least 1",
		"plan web ./c --ttl 0":         "above zero",
		"apply p-1 --cluster a":        "all the clusters of its plan",
		"rollout undo r-1 --cluster a": "all the clusters of its plan",
		"rollout undo r-1 -o markdown": "no Markdown output",
		"rollout watch r-1 --detach":   "unknown flag",
		"rollout retry r-1":            "unknown command",
	} {
		refuses(t, want, strings.Fields(strings.ReplaceAll(args, "FILE", file))...)
	}
}
