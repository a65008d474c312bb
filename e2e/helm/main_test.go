// Package helm_test moves releases between the built CLI and the Helm binary,
// and covers the Helm habits that need Pods: waiting, status and tests. The
// control plane is real and reached through an agent; kwok simulates its Pods
// and their logs.
package helm_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

const path = fleet.NATS

var shared *fleet.Fleet

func TestMain(m *testing.M) {
	options := fleet.Options{Paths: []fleet.Path{path}, ControlPlane: testbed.Options{Workloads: true, Audit: true}}
	os.Exit(fleettest.Main(m, options, &shared))
}

// web is the chart's template. Its Pods end as .Values.outcome tells kwok.
const web = `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  value: {{ .Values.value | quote }}
  {{- with .Values.extra }}
  extra: {{ quote . }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra}
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  selector: {matchLabels: {app: {{ .Release.Name }}}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations: {testbed.flotilla.sh/outcome: {{ quote .Values.outcome }}}
    spec:
      containers: [{name: main, image: "app:{{ .Values.value }}"}]
`

// scene is a namespace, and a chart whose release is called "web".
type scene struct {
	*fleettest.Scope
	t     *testing.T
	chart string
}

func newScene(t *testing.T, more fleettest.Files) scene {
	t.Helper()
	chart := fleettest.Chart(t, fleettest.Files{
		"values.yaml":         "value: default\noutcome: none\n",
		"templates/web.yaml":  web,
		"templates/NOTES.txt": "The value is {{ .Values.value }}.",
	})
	more.Write(t, chart)
	return scene{fleettest.NewScope(t, shared, path), t, chart}
}

// deploy is "upgrade --install" with either tool, and must succeed.
func (s scene) deploy(tool fleettest.Tool, value string, args ...string) {
	s.t.Helper()
	tool.OK(append([]string{"upgrade", "--install", "web", s.chart, "--set", "value=" + value}, args...)...)
}

func (s scene) wantValue(want string) {
	s.t.Helper()
	if got := s.ConfigMap("web")["value"]; got != want {
		s.t.Fatalf("the cluster has the value %q, want %q", got, want)
	}
}

func (s scene) wantGone(configMap string) {
	s.t.Helper()
	if _, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(s.t.Context(), configMap, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		s.t.Fatalf("ConfigMap %s is not gone: %v", configMap, err)
	}
}

// wantHistories wants the same history from both tools.
func (s scene) wantHistories(want string) {
	s.t.Helper()
	s.WantHistory("web", want)
	if got := fleettest.History(s.Helm, "web"); got != want {
		s.t.Fatalf("Helm's history is %q, want %q", got, want)
	}
}

// awaitHistory waits for the server to notice Helm's work by itself. So it asks
// for the list, which unlike the history is answered without the cluster.
func (s scene) awaitHistory(want string) {
	s.t.Helper()
	fleettest.Eventually(s.t, func() error {
		listed := fleettest.JSON[[]struct{ Revision, Status string }](s.Flotilla, "list")
		last := "uninstalled"
		if len(listed) > 0 {
			last = listed[0].Revision + " " + listed[0].Status
		}
		if !strings.HasSuffix(want, last) {
			return fmt.Errorf("the list has %v, want the last of %q", listed, want)
		}
		return nil
	})
	s.WantHistory("web", want)
}

func (s scene) wantListed(tool fleettest.Tool, want string) {
	s.t.Helper()
	if got := strings.Join(strings.Fields(tool.OK("list", "-q")), " "); got != want {
		s.t.Fatalf("%s lists %q, want %q", tool.Path, got, want)
	}
}

// noWrites returns a function that fails the test if Flotilla has since written
// anything in the namespace, by the API server's audit log.
func (s scene) noWrites() func() {
	mark, err := s.Mark()
	fleettest.Check(s.t, err)
	return func() {
		s.t.Helper()
		requests, err := s.Requests(mark, "flotilla")
		fleettest.Check(s.t, err)
		reads := 0
		for _, r := range requests {
			switch {
			case !strings.Contains(r.URI, "/namespaces/"+s.Namespace):
			case r.Writes():
				s.t.Errorf("Flotilla wrote: %v", r)
			default:
				reads++
			}
		}
		if reads == 0 {
			s.t.Error("the audit log shows nothing of Flotilla, so it proves nothing")
		}
	}
}

// stderr runs a command that must succeed, and returns its progress and warnings.
func (s scene) stderr(args ...string) string {
	s.t.Helper()
	return s.Flotilla.Exits(0, args...).Stderr
}
