package fleettest

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
)

// Scope is a new namespace in one cluster, with both tools aimed at it.
type Scope struct {
	*fleet.Cluster
	Namespace      string
	Flotilla, Helm Tool

	t *testing.T
}

// NewScope creates a namespace in the cluster on a path.
func NewScope(t *testing.T, f *fleet.Fleet, path fleet.Path) *Scope {
	t.Helper()
	cluster := f.Cluster(path)
	namespace, err := cluster.Client.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	Check(t, err)
	helm, err := cluster.Helm()
	Check(t, err)
	return &Scope{
		Cluster:   cluster,
		Namespace: namespace.Name,
		Flotilla:  NewTool(t, f.CLI.With("--cluster", cluster.Name, "-n", namespace.Name)),
		Helm:      NewTool(t, helm.With("-n", namespace.Name)),
		t:         t,
	}
}

// WantHistory fails the test unless Flotilla's history of a release reads like
// "1 superseded, 2 deployed".
func (s *Scope) WantHistory(release, want string) {
	s.t.Helper()
	if got := History(s.Flotilla, release); got != want {
		s.t.Fatalf("history of %s is %q, want %q", release, got, want)
	}
}

// History returns either tool's history of a release, as WantHistory takes it.
func History(tool Tool, release string) string {
	tool.t.Helper()
	var revisions []string
	for _, r := range JSON[[]struct {
		Revision int
		Status   string
	}](tool, "history", release) {
		revisions = append(revisions, fmt.Sprint(r.Revision, " ", r.Status))
	}
	return strings.Join(revisions, ", ")
}

// ConfigMap returns the data of a ConfigMap that must exist.
func (s *Scope) ConfigMap(name string) map[string]string {
	s.t.Helper()
	live, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(s.t.Context(), name, metav1.GetOptions{})
	Check(s.t, err)
	return live.Data
}
