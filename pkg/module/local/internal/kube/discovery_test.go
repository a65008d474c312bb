package kube_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
)

func capabilities(t *testing.T, client *kube.Client) *modulev1.Capabilities {
	t.Helper()
	value, err := client.Capabilities(t.Context())
	check(t, err)
	return value
}

func TestCapabilitiesAreWhatClientGoDiscovers(t *testing.T) {
	groups, lists, err := cluster.Client.Discovery().ServerGroupsAndResources()
	check(t, err)
	var want []string
	for _, group := range groups {
		for _, version := range group.Versions {
			want = append(want, version.GroupVersion)
		}
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			want = append(want, list.GroupVersion+"/"+resource.Kind)
		}
	}
	slices.Sort(want)
	client, _ := connect(t, "")
	got := capabilities(t, client)
	if want = slices.Compact(want); !slices.Equal(got.GetApiVersions(), want) || got.GetMajor() != "1" {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestDiscoveryIsCheapAndCurrent(t *testing.T) {
	client, answers := connect(t, "")
	before := capabilities(t, client)
	whole, unchanged := answers.of(http.StatusOK), answers.of(http.StatusNotModified)
	again := capabilities(t, client)
	if again != before || answers.of(http.StatusOK) != whole+1 || answers.of(http.StatusNotModified) != unchanged+2 {
		t.Errorf("asking again took more than the version and two empty answers: %v", answers.counts)
	}

	widget := schema.GroupKind{Group: "example.test", Kind: "Widget"}
	if _, err := client.Resolve(t.Context(), widget, "v1"); !errors.Is(err, kube.ErrNotServed) {
		t.Errorf("before its CRD: %v", err)
	}
	create(t, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "widgets.example.test", `
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
	discovery, err := ready.Waiter{Kube: client}.Established(t.Context(), []string{"widgets.example.test"})
	check(t, err)
	if resource, err := discovery.ResolveAny(widget, "v1beta1"); err != nil || resource.Version != "v1" || !resource.Namespaced {
		t.Errorf("at a version that is not served: %v, %v", resource, err)
	}
	if after := capabilities(t, client); after.GetDigest() == before.GetDigest() || !slices.Contains(after.GetApiVersions(), "example.test/v1/Widget") {
		t.Error("the capabilities lack the new kind")
	}
}

func TestDeadAggregatedAPIBlocksNothing(t *testing.T) {
	create(t, "/apis/apiregistration.k8s.io/v1/apiservices", "v1.dead.test", `
spec: {group: dead.test, version: v1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: default, name: absent}}`)
	client, _ := connect(t, "")
	eventually(t, "the API is reported", func() bool { return slices.Contains(capabilities(t, client).GetUnavailable(), "dead.test/v1") })
	_, err := client.Resolve(t.Context(), schema.GroupKind{Group: "apps", Kind: "Deployment"}, "v1")
	check(t, err)
	_, err = client.Resolve(t.Context(), schema.GroupKind{Group: "dead.test", Kind: "Metric"}, "v1")
	if !errors.Is(err, kube.ErrUndiscovered) || !strings.Contains(err.Error(), "APIService v1.dead.test") {
		t.Errorf("one of its kinds: %v", err)
	}
}
