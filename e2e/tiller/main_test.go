// Package tiller_test adopts releases from records that Helm 2's own code wrote. Their
// live objects are made here, with the field managers that Helm 2 leaves behind.
package tiller_test

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const chart = "testdata/kiosk"

var shared *fleet.Fleet

func TestMain(m *testing.M) {
	os.Exit(fleettest.Main(m, fleet.Options{Paths: []fleet.Path{fleet.GRPC}}, &shared))
}

// scope creates a namespace with the name that the records have.
func scope(t *testing.T, namespace string) *fleettest.Scope {
	s := fleettest.NewScope(t, shared, fleet.GRPC)
	_, err := s.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	fleettest.Check(t, err)
	s.Namespace = namespace
	s.Flotilla, s.Helm = fleettest.NewTool(t, s.Flotilla.With("-n", namespace)), fleettest.NewTool(t, s.Helm.With("-n", namespace))
	return s
}

// create makes those objects of a manifest that are in the namespace or name none.
func create(t *testing.T, s *fleettest.Scope, namespace, manifest, manager string) {
	t.Helper()
	client, err := dynamic.NewForConfig(s.Config)
	fleettest.Check(t, err)
	for document := range strings.SplitSeq(manifest, "---\n") {
		var object unstructured.Unstructured
		fleettest.Check(t, yaml.Unmarshal([]byte(document), &object.Object))
		if own := object.GetNamespace(); object.GetKind() != "" && (own == "" || own == namespace) {
			resource := object.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(object.GetKind()) + "s")
			_, err := client.Resource(resource).Namespace(namespace).Create(t.Context(), &object, metav1.CreateOptions{FieldManager: manager})
			fleettest.Check(t, err)
		}
	}
}

func createRecords(t *testing.T, s *fleettest.Scope, namespace string) {
	t.Helper()
	records, err := os.ReadFile("testdata/records.yaml")
	fleettest.Check(t, err)
	create(t, s, namespace, string(records), "tiller")
}

// wantExtras fails unless a release has all, or none, of what the value "extras" adds.
func wantExtras(t *testing.T, s *fleettest.Scope, release string, want bool) {
	t.Helper()
	deployment, err := s.Client.AppsV1().Deployments(s.Namespace).Get(t.Context(), release, metav1.GetOptions{})
	fleettest.Check(t, err)
	containers := deployment.Spec.Template.Spec.Containers
	for part, has := range map[string]bool{
		"key":     s.ConfigMap(release + "-settings")["farewell"] != "",
		"probe":   containers[0].LivenessProbe != nil,
		"sidecar": len(containers) == 2,
		"Secret":  s.Objects("{apiVersion: v1, kind: Secret, metadata: {name: " + release + "-extra}}")[0].Live != nil,
	} {
		if has != want {
			t.Errorf("%s has its %s: %v, want %v", release, part, has, want)
		}
	}
}
