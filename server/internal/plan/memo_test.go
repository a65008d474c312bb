package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
)

// One memo sees every input twice, so each meets what all the others left in it.
func TestAMemoChangesNoPlan(t *testing.T) {
	const (
		secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  kept: |+\n    text\n\n"
		list   = "apiVersion: v1\nkind: ConfigMapList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]\n"
		last   = "ConfigMap/last"
	)
	memo := plan.NewMemo()
	inputs := []plan.Input{
		{Release: ref, Former: documents("Deployment/d")},
		{Release: ref},
		{Release: &flotillav1.ReleaseRef{Namespace: "other", Name: "r"}},
		{Release: &flotillav1.ReleaseRef{Namespace: "ns", Name: "other"}},
	}
	for round := range 2 {
		for i, text := range []string{
			documents("Deployment/d", secret, list, last),
			documents("Deployment/d", secret+"\n", "# nothing\n", last) + "---\n---\n",
			documents(widget, widgetCRD, last),
			documents(widget, strings.Replace(widgetCRD, "Namespaced", "Cluster", 1), last),
			documents(widget, last),
			documents("Deployment/d", "kind: [\n", "kind: Nameless\n"),
			documents("Deployment/d", "Deployment/d", last),
		} {
			for _, in := range inputs {
				in.Verb, in.Capabilities, in.Content = flotillav1.Verb_VERB_UPGRADE, capabilities(), &flotillav1.RevisionContent{Manifest: text}
				want, wantErr := plan.Make(in)
				in.Memo = memo
				got, err := plan.Make(in)
				if fmt.Sprint(err) != fmt.Sprint(wantErr) {
					t.Fatalf("round %d, manifest %d: the error is %v, want %v", round, i, err, wantErr)
				}
				if err == nil && (!proto.Equal(got.Plan, want.Plan) || !proto.Equal(got.Grown, want.Grown) || fmt.Sprint(got.Warnings) != fmt.Sprint(want.Warnings)) {
					t.Fatalf("round %d, manifest %d: the plan is\n%v\nwant\n%v", round, i, got.Plan, want.Plan)
				}
			}
		}
	}
}
