package cases_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// serve changes the versions of the release's CRD behind its back.
func (r release) serve(gone string, versions ...string) {
	r.t.Helper()
	crd, _ := r.locate(r.crd(versions...))
	patch, err := crd.MarshalJSON()
	fleettest.Check(r.t, err)
	r.edit(r.crd(), string(patch))
	fleettest.Eventually(r.t, func() error {
		if _, err := r.Client.Discovery().ServerResourcesForGroupVersion(r.Namespace + ".example.com/" + gone); err == nil {
			return errors.New(gone + " is still served")
		}
		return nil
	})
}

func TestAVersionStopsBeingServed(t *testing.T) {
	t.Parallel()
	for name, then := range map[string]func(r release, uid string){
		"upgrade": func(r release, uid string) {
			r.deploy(r.chart(r.widget("v1", 2)))
			r.want(r.widget("v1", 0), "['size', 'metadata.uid']", "2 "+uid)
			fleettest.Mentions(r.t, r.Flotilla.Fails("rollback", "app", "1"), "v1beta1", "use "+r.Namespace+".example.com/v1")
		},
		"prune": func(r release, _ string) {
			r.deploy(r.chart(configMap("other", "x")))
			r.want(r.widget("v1", 0), ".size", absent)
		},
		"uninstall": func(r release, _ string) {
			fleettest.Mentions(r.t, r.Flotilla.OK("status", "app"), "widget")
			r.Flotilla.OK("uninstall", "app", "--wait")
			r.want(r.widget("v1", 0), ".size", absent)
		},
		"uninstall without the CRD": func(r release, _ string) {
			r.remove(r.crd())
			fleettest.Eventually(r.t, func() error {
				if r.field(r.crd(), ".kind") != absent {
					return errors.New("the CRD is still there")
				}
				return nil
			})
			r.Flotilla.OK("uninstall", "app")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRelease(t)
			r.deploy(fleettest.Chart(t, fleettest.Files{"crds/widget.yaml": r.crd("v1beta1"), "templates/widget.yaml": r.widget("v1beta1", 1)}))
			uid := r.field(r.widget("v1beta1", 0), ".metadata.uid")
			r.serve("v1beta1", "v1", "-v1beta1")
			then(r, uid)
		})
	}
}

func TestACRDAndItsResourceInTemplates(t *testing.T) {
	r := newRelease(t)
	r.deploy(r.chart(r.widget("v1", 1), r.crd("v1")), "--wait")
	uid := r.field(r.widget("v1", 0), ".metadata.uid")

	r.deploy(r.chart(r.widget("v2", 2), r.crd("v1", "v2")))
	r.want(r.widget("v2", 0), "['size', 'metadata.uid']", "2 "+uid)

	r.Flotilla.OK("uninstall", "app", "--wait")
	r.want(r.crd(), ".kind", absent)
}

func TestACRDInCRDsGainsAVersion(t *testing.T) {
	r := newRelease(t)
	chart := func(widget string, versions ...string) string {
		return fleettest.Chart(t, fleettest.Files{"crds/widget.yaml": r.crd(versions...), "templates/widget.yaml": r.widget(widget, 1)})
	}
	if said := r.deploy(chart("v1", "v1")) + r.deploy(chart("v1", "v1")); strings.Contains(said, "--upgrade-crds") {
		t.Errorf("a warning about a CRD that is the same:\n%s", said)
	}
	fleettest.Mentions(t, r.deploy(chart("v1", "v1", "v2")), "widgets."+r.Namespace+".example.com", "--upgrade-crds")
	r.want(r.crd(), ".spec.versions[*].name", "v1")
	fleettest.Mentions(t, r.refuses(chart("v2", "v1", "v2")), "Widget", "v2", "--upgrade-crds")

	r.deploy(chart("v2", "v1", "v2"), "--upgrade-crds")
	r.Flotilla.OK("uninstall", "app")
	r.want(r.crd(), ".spec.versions[*].name", "v1 v2")
}

func TestAnObjectMovesBetweenServedVersions(t *testing.T) {
	r := newRelease(t)
	r.deploy(r.chart(strings.Replace(autoscaler, "/v2", "/v1", 1)))
	uid := r.field(autoscaler, ".metadata.uid")
	r.deploy(r.chart(autoscaler))
	r.want(autoscaler, ".metadata.uid", uid)
	r.Flotilla.OK("rollback", "app")
	r.want(autoscaler, ".metadata.uid", uid)
}

// Not parallel, as such an API holds up Kubernetes' own controllers.
func TestADeadAggregatedAPIBlocksNothing(t *testing.T) {
	r := release{fleettest.NewScope(t, shared, fleet.GRPC), t}
	dead := fmt.Sprintf(`apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.dead.example.com}
spec: {group: dead.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: %s, name: none}}
`, r.Namespace)
	r.create(dead)
	defer r.remove(dead)
	fleettest.Eventually(t, func() error {
		if _, _, err := r.Client.Discovery().ServerGroupsAndResources(); err == nil {
			return errors.New("discovery is still whole")
		}
		return nil
	})

	r.deploy(r.chart(configMap("a", "x")), "--wait")
	r.deploy(r.chart(configMap("b", "x")))
	r.want(configMap("a", "x"), ".kind", absent)
	r.Flotilla.OK("status", "app")
	r.Flotilla.OK("uninstall", "app")
	r.want(configMap("b", "x"), ".kind", absent)
}

// The agent remembers how a CRD compared, until either side changes.
func TestASchemaInCRDsIsComparedAgainOnceEitherSideChanges(t *testing.T) {
	r := newRelease(t)
	crd := r.crd("v1")
	warns := func(crd string, want bool) {
		t.Helper()
		for range 2 {
			said := r.deploy(fleettest.Chart(t, fleettest.Files{"crds/widget.yaml": crd, "templates/a.yaml": configMap("a", "x")}))
			if strings.Contains(said, "--upgrade-crds") != want {
				t.Fatalf("want a warning: %t, got:\n%s", want, said)
			}
		}
	}
	warns(crd, false)
	warns(strings.Replace(crd, "integer", "string", 1), true)
	// Kubernetes drops this field, so the text differs and the schema doesn't.
	warns(strings.Replace(crd, "integer", "integer, nullable: false", 1), false)
	warns(crd, false)
	r.edit(crd, `{"spec":{"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}}]}}`)
	warns(crd, true)
}
