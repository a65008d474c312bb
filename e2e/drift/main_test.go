// Package drift_test changes releases' objects by hand, in three real control
// planes without controllers, and watches what the server and its agents do.
package drift_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

var shared *fleet.Fleet

func TestMain(m *testing.M) {
	often := []string{"--drift-interval", "300ms"}
	os.Exit(fleettest.Main(m, fleet.Options{Paths: fleet.Paths(), ServerArgs: often, AgentArgs: often}, &shared))
}

// chart has the ConfigMaps "a" and "b", which hold .Values.value, and more templates.
func chart(t *testing.T, more ...string) string {
	const value = "{{ .Values.value | quote }}\n  tuned: chart"
	more = append(more, fleettest.ConfigMap("a", value), fleettest.ConfigMap("b", value))
	return fleettest.Chart(t, fleettest.Files{"values.yaml": "value: chart\n", "templates/all.yaml": strings.Join(more, "\n---\n")})
}

// scene is a test of the release "app".
type scene struct {
	*testing.T
	*fleettest.Scope
}

func onEach(t *testing.T, test func(scene), paths ...fleet.Path) {
	t.Parallel()
	fleettest.OnEach(t, shared, func(t *testing.T, s *fleettest.Scope) {
		t.Parallel()
		test(scene{t, s})
	}, paths...)
}

// patch changes the object at a path of the API, in which NS stands for the namespace.
func (s scene) patch(path, patch string) {
	s.Helper()
	fleettest.Check(s.T, s.Client.CoreV1().RESTClient().Patch(types.MergePatchType).AbsPath(strings.ReplaceAll(path, "NS", s.Namespace)).
		Param("fieldManager", "kubectl-edit").Body([]byte(patch)).Do(s.Context()).Error())
}

func (s scene) editA(key, value string) {
	s.Helper()
	s.patch("/api/v1/namespaces/NS/configmaps/a", fmt.Sprintf(`{"data": {%q: %q}}`, key, value))
}

func (s scene) remove(name string) {
	s.Helper()
	fleettest.Check(s.T, s.Client.CoreV1().ConfigMaps(s.Namespace).Delete(s.Context(), name, metav1.DeleteOptions{}))
}

func (s scene) want(what, got, want string) {
	s.Helper()
	if got != want {
		s.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

func (s scene) await(what string, get func() string, want string) {
	s.Helper()
	fleettest.Eventually(s.T, func() error {
		if got := get(); got != want {
			return fmt.Errorf("%s: got %q, want %q", what, got, want)
		}
		return nil
	})
}

func (s scene) awaitValue(name, want string) {
	s.Helper()
	s.await("ConfigMap "+name, func() string {
		live, _ := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(s.Context(), name, metav1.GetOptions{})
		return live.Data["value"]
	}, want)
}

type report struct {
	Mode        string
	Corrections int
	Objects     []struct {
		Name    string
		Missing bool
		Fields  []struct {
			Path, Manager string
			Live, Wanted  json.RawMessage
		}
	}
}

// drift returns what `flotilla drift` shows, as `a data.value "x">"y" by kubectl-edit; b missing`.
func (s scene) drift(args ...string) string {
	s.Helper()
	var lines []string
	for _, r := range fleettest.JSON[[]report](s.Flotilla, append([]string{"drift"}, args...)...) {
		for _, o := range r.Objects {
			if o.Missing {
				lines = append(lines, o.Name+" missing")
			}
			for _, f := range o.Fields {
				lines = append(lines, fmt.Sprintf("%s %s %s>%s by %s", o.Name, f.Path, f.Live, f.Wanted, f.Manager))
			}
		}
	}
	return strings.Join(lines, "; ")
}

// awaitKnown waits until the server knows of the drift, without being asked to look.
func (s scene) awaitKnown(want string) {
	s.Helper()
	s.await("the known drift", func() string { return s.drift() }, want)
}

func (s scene) status(args ...string) string {
	out, _ := s.Flotilla.Run(s.Context(), args...)
	return fmt.Sprint(out.Status)
}

// syncs returns the states of the operations that the server started, newest first.
func (s scene) syncs() string {
	s.Helper()
	var states []string
	for _, o := range fleettest.JSON[[]struct{ Verb, State string }](s.Flotilla, "operation", "list") {
		if o.Verb == "sync" {
			states = append(states, o.State)
		}
	}
	return strings.Join(states, " ")
}
