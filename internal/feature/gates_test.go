package feature_test

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/internal/feature"
)

func TestSettingGates(t *testing.T) {
	for text, want := range map[string]string{
		"": "Preflight=true,SkipUnchanged=true",
		"SkipUnchanged = false , Preflight=false,Preflight=True,": "Preflight=true,SkipUnchanged=false",
		"Preflight":             "must be set as Preflight=true or Preflight=false",
		"Preflight=off":         "must be set as",
		"preflight=false":       `unknown feature gate "preflight": the known ones are Preflight, SkipUnchanged`,
		"DriftCorrection=false": "unknown feature gate",
	} {
		var gates feature.Gates
		gates.AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError), feature.SkipUnchanged, feature.Preflight)
		err := gates.Set(text)
		got := gates.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
