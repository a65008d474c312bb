package chart_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
)

func largeCRD(annotations, lastProperty string) string {
	var properties strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&properties, "          field%d: {type: string}\n\n", i)
	}
	return `
apiVersion: apiextensions.k8s.io/v1
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
` + properties.String() + "          " + lastProperty + `
    served: true
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
  annotations: {` + annotations + "}\n"
}

func TestSkimmingChangesNoOutput(t *testing.T) {
	plain := largeCRD("", "last: {}")
	untilServed, _, _ := strings.Cut(plain, "    served")
	for name, text := range map[string]string{
		"plain":            plain,
		"second in a file": charttest.ConfigMap("a", "b") + "\n---\n" + plain,
		"schema last":      "kind: CustomResourceDefinition" + untilServed + "\n \n",
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"a hook":           largeCRD("helm.sh/hook: pre-install", "last: {}"),
		"an anchor":        largeCRD("helm.sh/hook: *when", "last: &when post-install"),
		"in a ConfigMap":   "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  crd: |" + strings.ReplaceAll(plain, "\n", "\n    "),
	} {
		content, in := files{"templates/crd.yaml": text}, install("")
		whole := render(t, content, in)
		in.SkimCRDs = true
		if !proto.Equal(render(t, content, in).Content, whole.Content) {
			t.Errorf("%s: skimming changed the manifest or the hooks", name)
		}
	}
}

func TestASkimmedCRDIsNotTakenForValid(t *testing.T) {
	bundle, err := chart.Load(charttest.Chart(t, files{"templates/crd.yaml": largeCRD("", "last: {unclosed")}))
	check(t, err)
	for _, skim := range []bool{true, false} {
		in := install("")
		in.SkimCRDs = skim
		if _, err := bundle.Render(t.Context(), in, nil); (err == nil) != skim {
			t.Errorf("with SkimCRDs %t, the error is %v", skim, err)
		}
	}
}
