// Package cli_test checks the built CLI's flags, output and exit statuses. The
// control plane is real and reached through an agent; kwok simulates its Pods.
package cli_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

var shared *fleet.Fleet

func TestMain(m *testing.M) {
	options := fleet.Options{Paths: []fleet.Path{fleet.GRPC}, ControlPlane: testbed.Options{Workloads: true}}
	os.Exit(fleettest.Main(m, options, &shared))
}

// webTemplate always has the ConfigMap "web". Values switch on the rest.
const webTemplate = `apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  value: {{ .Values.value | quote }}
{{- with .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ . }}}
{{- end }}
{{- with .Values.pods }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: {{ $.Values.app }}}}
  template:
    metadata:
      labels: {app: {{ $.Values.app }}}
      annotations: {testbed.flotilla.sh/outcome: {{ . }}}
    spec:
      containers: [{name: main, image: web}]
{{- end }}
{{- if .Values.hold }}
---
apiVersion: v1
kind: Pod
metadata:
  name: hold
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", testbed.flotilla.sh/outcome: hang}
spec:
  restartPolicy: Never
  containers: [{name: main, image: hold}]
{{- end }}
`

// scene is a namespace, and a chart whose release is called "web".
type scene struct {
	*fleettest.Scope
	t     *testing.T
	chart string
}

func newScene(t *testing.T, more fleettest.Files) scene {
	t.Helper()
	chart := fleettest.Chart(t, fleettest.Files{"values.yaml": "value: default\napp: web\n", "templates/web.yaml": webTemplate})
	more.Write(t, chart)
	return scene{fleettest.NewScope(t, shared, fleet.GRPC), t, chart}
}

// ownCluster returns the scene as a cluster of its own, with an agent that the
// test may kill. The control plane is the shared one.
func (s scene) ownCluster() (scene, *fleet.Daemon) {
	s.t.Helper()
	name := s.Namespace
	token, err := shared.AddCluster(s.t.Context(), name)
	fleettest.Check(s.t, err)
	agent := shared.Agent(name, "--join", token, "--kubeconfig", s.Kubeconfig, "--namespace", name+"-agent")
	fleettest.Launch(s.t, agent)
	fleettest.Check(s.t, shared.AwaitState(s.t.Context(), name, "online"))
	scope := *s.Scope
	scope.Flotilla = fleettest.NewTool(s.t, shared.CLI.With("--cluster", name, "-n", s.Namespace))
	s.Scope = &scope
	return s, agent
}

// deploy returns the arguments that install or upgrade the release.
func (s scene) deploy(flags ...string) []string {
	return append([]string{"upgrade", "--install", "web", s.chart}, flags...)
}

func (s scene) wantValue(want string) {
	s.t.Helper()
	equal(s.t, "the value in the cluster", s.ConfigMap("web")["value"], want)
}

func (s scene) wantConfigMaps(want ...string) {
	s.t.Helper()
	list, err := s.Client.CoreV1().ConfigMaps(s.Namespace).List(s.t.Context(), metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
	fleettest.Check(s.t, err)
	var got []string
	for _, item := range list.Items {
		got = append(got, item.Name)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the ConfigMaps are %q, want %q", got, want)
	}
}

// edit changes the ConfigMap "web" by hand.
func (s scene) edit(key, value string) {
	s.t.Helper()
	patch := fmt.Appendf(nil, `{"data": {%q: %q}}`, key, value)
	_, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Patch(s.t.Context(), "web", types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "by-hand"})
	fleettest.Check(s.t, err)
}

func (s scene) createConfigMap(name string) {
	s.t.Helper()
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"value": "by hand"}}
	_, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Create(s.t.Context(), object, metav1.CreateOptions{})
	fleettest.Check(s.t, err)
}

func (s scene) deployment() *appsv1.Deployment {
	s.t.Helper()
	live, err := s.Client.AppsV1().Deployments(s.Namespace).Get(s.t.Context(), "web", metav1.GetOptions{})
	fleettest.Check(s.t, err)
	return live
}

// awaitHold waits until an operation with hold=true has reached its hook, and
// returns what lets it go on.
func (s scene) awaitHold() (letGo func()) {
	s.t.Helper()
	pods := s.Client.CoreV1().Pods(s.Namespace)
	fleettest.Eventually(s.t, func() error {
		pod, err := pods.Get(s.t.Context(), "hold", metav1.GetOptions{})
		if err == nil && pod.Status.Phase != corev1.PodRunning {
			err = fmt.Errorf("the hook is %s", pod.Status.Phase)
		}
		return err
	})
	return func() { fleettest.LetGo(s.t, pods, "hold") }
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is\n%v\nwant\n%v", what, got, want)
	}
}
