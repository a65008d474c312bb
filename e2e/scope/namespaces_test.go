package scope_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func crd(group string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, group)
}

func TestEverythingWorksWithRolesAlone(t *testing.T) {
	s := newSite(t)
	a, b := s.namespace(rule("*", "*", "*")), s.namespace(rule("*", "*", "*"))
	name := s.join("--namespaces", a.Namespace+", "+b.Namespace+",deleted", "--drift-interval", "200ms")
	cli := s.cli(name, a.Namespace)
	fleettest.Mentions(t, cli.OK("cluster", "list"), "SCOPE", "--namespaces="+a.Namespace)
	fleettest.Mentions(t, cli.OK("cluster", "list", "-o", "json"), `"namespaces"`, b.Namespace)

	chart := s.chart(hook, lookup("ConfigMap", b.Namespace, ""))
	cli.OK("install", "web", chart, "--create-namespace", "--wait", "--drift", "correct")
	fleettest.Mentions(t, a.ConfigMap("found")["value"], "ConfigMapList")
	cli.OK("test", "web")
	fleettest.Mentions(t, cli.OK("status", "web"), "app")
	s.wantCorrected(a.Namespace)
	cli.OK("plan", "web", chart, "--set", "value=2")
	cli.OK("upgrade", "web", chart, "--set", "value=2")
	cli.OK("rollback", "web")
	cli.OK("uninstall", "web", "--wait")
	s.wantNothing(a.Namespace)

	b.Helm.OK("install", "old", s.chart())
	everywhere := fleettest.NewTool(t, shared.CLI.With("--cluster", name))
	everywhere.OK("adopt", "--all")
	b.Helm.OK("upgrade", "old", s.chart(), "--set", "value=2")
	// A list asks no cluster, so only the watch can have told the server.
	fleettest.Eventually(t, func() error {
		if listed := fleettest.JSON[[]struct{ Revision any }](everywhere, "list", "-n", b.Namespace); fmt.Sprint(listed) != "[{2}]" {
			return fmt.Errorf("the revisions are %v", listed)
		}
		return nil
	})

	group := a.Namespace + ".example.com"
	widgets := fleettest.Chart(t, fleettest.Files{"crds/crd.yaml": crd(group), "templates/w.yaml": "{apiVersion: " + group + "/v1, kind: Widget, metadata: {name: w}}"})
	s.denied(cli.Fails("install", "widgets", widgets), "--namespaces", "widgets."+group)
	b.Flotilla.OK("install", "crds", fleettest.Chart(t, fleettest.Files{"crds/crd.yaml": crd(group)}))
	cli.OK("install", "widgets", widgets, "--wait")
	s.denied(cli.Fails("upgrade", "widgets", widgets, "--upgrade-crds"), "--namespaces")
}

func TestTheNamespacesHoldWhateverTheRights(t *testing.T) {
	s := newSite(t)
	s.grant(s.agent(), "", rule("*", "*", "*"))
	inside, outside := s.namespace(), s.namespace()
	name := s.join("--namespaces", inside.Namespace, "--transport", "nats")
	s.denied(s.cli(name, outside.Namespace).Fails("install", "web", s.chart()), "--namespaces", outside.Namespace)
	s.denied(s.cli(name, s.Namespace).Fails("install", "web", s.chart()), "--namespaces", "own namespace")
	s.denied(s.cli(name, outside.Namespace).Fails("adopt", "--all"), "--namespaces")
	for _, template := range []string{
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: " + outside.Namespace + "}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: " + outside.Namespace + ", annotations: {helm.sh/hook: post-install}}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: wide}}",
		lookup("Secret", s.Namespace, ""), lookup("Secret", "", ""), lookup("Node", "", ""),
	} {
		s.denied(s.cli(name, inside.Namespace).Fails("install", "web", s.chart(template)), "--namespaces")
	}
	s.wantNothing(inside.Namespace)
	s.wantNothing(outside.Namespace)
}

func TestReferencesStayInTheirNamespace(t *testing.T) {
	s := newSite(t)
	s.grant(s.agent(), "", rule("*", "*", "*"))
	a, b := s.namespace(), s.namespace()
	name := s.join("--no-cross-namespace-refs")
	cli, chart := s.cli(name, a.Namespace), s.chart()
	release := func(release, more string) string {
		return fmt.Sprintf("name: %s, chart: %s, clusters: [%s], %s", release, chart, name, more)
	}
	plan := func(releases ...string) string {
		out, err := cli.Run(t.Context(), "plan", "-f", s.fleetFile(releases...))
		return fmt.Sprint(out.Stdout, err)
	}
	const flag = "--no-cross-namespace-refs"
	s.denied(plan(release("web", "values: [{secret: {name: db, namespace: "+b.Namespace+"}}]")), flag)
	s.denied(plan(release("db", "namespace: "+b.Namespace), release("web", "dependsOn: [db]")), flag)
	s.denied(cli.Fails("install", "web", s.chart(lookup("Secret", b.Namespace, "db"))), flag)
	cli.OK("plan", "-f", s.fleetFile(release("web", "values: [{secret: {name: db, optional: true}}]")))
	cli.OK("install", "web", s.chart(lookup("Namespace", "", b.Namespace)))
}

func TestAScopeThatMakesNoSenseStopsTheAgent(t *testing.T) {
	s := newSite(t)
	name, token := s.add()
	for flag, want := range map[string]string{
		"--namespaces=":                         "--namespaces is empty",
		"--namespaces=a,,b":                     "not a namespace's name",
		"--namespaces=" + s.Namespace:           "holds the agent's identity",
		"--release-selector=team in a":          "--release-selector",
		"--release-selector= ":                  "selects every release",
		"--release-selector=name=web":           "Helm's own",
		"--default-service-account=shop/deploy": "the name alone",
	} {
		agent := s.launch(name, token, nil, flag)
		err := agent.Await(t.Context(), func(context.Context) error { return errors.New("it is running") })
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %q", flag, err, want)
		}
	}
}
