// Package cases_test takes the built CLI through releases that go wrong with
// Helm, each with its neighbours. The control plane is real; kwok simulates Pods.
package cases_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
)

var shared *fleet.Fleet

// One path is enough: the conformance suite shows that the others act alike.
func TestMain(m *testing.M) {
	options := fleet.Options{Paths: []fleet.Path{fleet.GRPC}, ControlPlane: testbed.Options{Workloads: true, Audit: true}}
	os.Exit(fleettest.Main(m, options, &shared))
}

// release is the release "app", in a namespace of its own.
type release struct {
	*fleettest.Scope
	t *testing.T
}

func newRelease(t *testing.T) release {
	t.Helper()
	t.Parallel()
	return release{fleettest.NewScope(t, shared, fleet.GRPC), t}
}

// chart writes a chart with a template for each document: 0.yaml, 1.yaml and so on.
func (r release) chart(templates ...string) string {
	r.t.Helper()
	files := fleettest.Files{}
	for i, template := range templates {
		files[fmt.Sprintf("templates/%d.yaml", i)] = template
	}
	return fleettest.Chart(r.t, files)
}

// deploy installs or upgrades the release, and returns its progress and warnings.
func (r release) deploy(chart string, flags ...string) string {
	r.t.Helper()
	return r.Flotilla.Exits(0, append([]string{"upgrade", "--install", "app", chart}, flags...)...).Stderr
}

// fails is deploy for a command that must fail.
func (r release) fails(chart string, flags ...string) string {
	r.t.Helper()
	return r.Flotilla.Fails(append([]string{"upgrade", "--install", "app", chart}, flags...)...)
}

// refuses is fails for a command that must also write nothing to the namespace.
func (r release) refuses(chart string, flags ...string) string {
	r.t.Helper()
	mark, err := r.Mark()
	fleettest.Check(r.t, err)
	said := r.fails(chart, flags...)
	requests, err := r.Requests(mark, "flotilla")
	fleettest.Check(r.t, err)
	for _, request := range requests {
		if request.Writes() && strings.Contains(request.URI, "/namespaces/"+r.Namespace+"/") {
			r.t.Errorf("it wrote to the cluster: %s %s", request.Verb, request.URI)
		}
	}
	return said
}
