package command

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// driftFlags set a revision's drift policy. What they leave out stays as it was.
type driftFlags struct {
	mode   choice
	ignore ignoreRules
}

func (f *driftFlags) add(flags *pflag.FlagSet) {
	f.mode = newChoice("", "off", "warn", "correct")
	flags.Var(&f.mode, "drift", "if others change the release's objects: off, warn or correct (default the previous revision's, or warn)")
	flags.Var(&f.ignore, "drift-ignore", `what is not drift, as PATH, KIND[/NAME] or KIND[/NAME]:PATH; repeatable, and replaces the previous revision's ("" for none)`)
}

func (f *driftFlags) fill(record *flotillav1.RecordOptions) {
	if f.mode.value == "" && !f.ignore.set {
		return
	}
	mode := enumOf[flotillav1.DriftMode](f.mode, flotillav1.DriftMode_value, "DRIFT_MODE_")
	record.Drift = &flotillav1.DriftPolicy{Mode: mode, Ignore: f.ignore.rules}
	record.KeepDriftMode, record.KeepDriftIgnore = f.mode.value == "", !f.ignore.set
}

// ignoreRules is the value of --drift-ignore.
type ignoreRules struct {
	rules []*flotillav1.IgnoreRule
	set   bool
}

func (r *ignoreRules) String() string { return "" }

func (r *ignoreRules) Type() string { return "rule" }

func (r *ignoreRules) Set(text string) error {
	if r.set = true; text != "" {
		r.rules = append(r.rules, parseIgnoreRule(text))
	}
	return objectdiff.CheckRules(r.rules)
}

func parseIgnoreRule(text string) *flotillav1.IgnoreRule {
	// A name may hold colons, as a ClusterRole's does; a path has them only in brackets or quotes.
	head := text[:strings.IndexAny(text+"[", `["`)]
	kind, _, named := strings.Cut(head, "/")
	object, path := "", text
	if colon := strings.LastIndex(head, ":"); colon >= 0 {
		object, path = text[:colon], text[colon+1:]
	} else if kind != "" && !strings.Contains(kind, ".") && head == text && (named || kind[0] >= 'A' && kind[0] <= 'Z') {
		object, path = text, ""
	}
	rule := &flotillav1.IgnoreRule{}
	if rule.Kind, rule.Name, _ = strings.Cut(object, "/"); rule.GetKind() == "*" {
		rule.Kind = ""
	}
	if path != "" {
		rule.Paths = []string{path}
	}
	return rule
}
