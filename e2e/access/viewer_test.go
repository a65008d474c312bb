package access_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func TestAViewerSeesNoValues(t *testing.T) {
	s := newScene(t)
	v := s.member("viewer")
	stored := "apiVersion: v1\nkind: Secret\nmetadata: {name: own}\nstringData: {word: {{ .Values.value | quote }}}"
	s.Flotilla.OK("install", "app", s.chart(stored), "--set", "value="+secret)
	_, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Patch(t.Context(), "own", types.MergePatchType, []byte(`{"data": {"value": "edited"}}`), metav1.PatchOptions{})
	fleettest.Check(t, err)
	// Kubernetes quotes the label that it refuses.
	broken := s.chart(stored, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bad, labels: {a: '{{ .Values.value }} !'}}")
	fleettest.Mentions(t, s.other.Flotilla.Fails("install", "app", broken, "--set", "value="+secret), secret)
	s.root.Fails("apply", id(s.other.Flotilla, "plan", "app", broken, "--set", "value="+secret))

	// All that a user can be told of the two releases, by the API itself.
	told := func(u user) (text string) {
		c, ctx := s.dial(u), t.Context()
		add := func(m proto.Message, err error) {
			t.Helper()
			fleettest.Check(t, err)
			text += prototext.Format(m)
		}
		for _, namespace := range []string{s.Namespace, s.other.Namespace} {
			ref := &flotillav1.ReleaseRef{Cluster: s.Cluster.Name, Namespace: namespace, Name: "app"}
			add(c.Releases().GetReleaseStatus(ctx, &flotillav1.GetReleaseStatusRequest{Release: ref, FullObjects: true}))
			add(c.Releases().GetReleaseHistory(ctx, &flotillav1.GetReleaseHistoryRequest{Release: ref}))
			add(c.Releases().ListReleases(ctx, &flotillav1.ListReleasesRequest{Namespace: namespace}))
			add(c.Drift().CheckDrift(ctx, &flotillav1.CheckDriftRequest{Release: ref}))
			add(c.Drift().ListDrift(ctx, &flotillav1.ListDriftRequest{Namespace: namespace}))
			for operation, err := range c.ListOperations(ctx, &flotillav1.ListOperationsRequest{Release: ref}) {
				add(operation, err)
				add(c.Operations().GetOperation(ctx, &flotillav1.GetOperationRequest{Id: operation.GetId()}))
				watch, err := c.Operations().WatchOperation(ctx, &flotillav1.WatchOperationRequest{Id: operation.GetId()})
				fleettest.Check(t, err)
				add(watch.Recv())
			}
		}
		rollouts, err := c.Rollouts().ListRollouts(ctx, &flotillav1.ListRolloutsRequest{})
		add(rollouts, err)
		s.want("rollouts", len(rollouts.GetRollouts()), 1)
		for _, rollout := range rollouts.GetRollouts() {
			add(c.Rollouts().GetRollout(ctx, &flotillav1.GetRolloutRequest{Id: rollout.GetId()}))
		}
		return text
	}
	both := []string{"-n", s.Namespace, "-n", s.other.Namespace}
	fleettest.Mentions(t, told(s.token("deployer", both...)), "The value is "+secret, secret+" !", "edited")
	seen := told(s.token("viewer", both...))
	s.lacks(seen, secret, base64.StdEncoding.EncodeToString([]byte(secret)), "edited")
	fleettest.Mentions(t, seen, "data.value", "STATUS_FAILED", "REASON_REJECTED")

	for _, args := range [][]string{{"status", "app"}, {"status", "app", "-o", "json"}, {"drift", "app"}} {
		out, _ := v.Run(t.Context(), args...)
		fleettest.Mentions(t, out.Stdout, s.Namespace)
		s.lacks(out.Stdout+out.Stderr, secret)
	}
	for _, args := range [][]string{{"get", "values", "app"}, {"get", "notes", "app"}, {"template", "app", s.chart()}, {"uninstall", "app"}} {
		s.refused(v.Tool, args...)
	}
}

func TestListsHoldOnlyWhatTheCallerMaySee(t *testing.T) {
	s := newScene(t)
	hidden := unique("hidden")
	s.root.OK("cluster", "add", hidden)
	for _, name := range []string{"a", "b"} {
		chart := fleettest.Chart(t, fleettest.Files{})
		s.Flotilla.OK("install", name, chart)
		s.other.Flotilla.OK("install", "their-"+name, chart)
	}
	s.other.Helm.OK("install", "their-helm", s.chart())
	s.other.Flotilla.OK("suspend", "their-a")
	v := s.member("viewer")

	s.want("clusters", names(v.bare, "cluster", "list"), []string{s.Cluster.Name})
	s.want("releases", names(v.bare, "list", "-A"), "[a b]")
	s.want("releases by selector", names(v.bare, "list", "-A", "--cluster-selector", "!none"), "[a b]")
	s.lacks(v.bare.OK("operation", "list")+v.bare.OK("drift", "-A")+v.bare.OK("__complete", "status", "--cluster", ""), "their-", hidden)
	fleettest.Mentions(t, v.bare.OK("__complete", "status", "-n", s.Namespace, ""), "a\nb\n")

	c := s.dial(v)
	adoptable, err := c.Releases().ListAdoptable(t.Context(), &flotillav1.ListAdoptableRequest{Cluster: s.Cluster.Name})
	fleettest.Check(t, err)
	s.want("adoptable", len(adoptable.GetReleases()), 0)
	var pages []string
	for req := (&flotillav1.ListOperationsRequest{PageSize: 1}); pages == nil || req.GetPageToken() != ""; {
		page, err := c.Operations().ListOperations(t.Context(), req)
		fleettest.Check(t, err)
		pages, req.PageToken = append(pages, fmt.Sprint(len(page.GetOperations()))), page.GetNextPageToken()
	}
	s.want("pages of operations", pages, "[1 1]")

	for _, cluster := range []string{hidden, "absent"} {
		s.refused(v.bare, "cluster", "show", cluster)
		s.refused(v.bare, "list", "--cluster", cluster)
	}
}
