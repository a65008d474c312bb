package access_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.access.example}
spec:
  group: access.example
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

// hide puts the secret in the other namespace, and returns a template that reads it.
func (s scene) hide() string {
	_, err := s.Client.CoreV1().Secrets(s.other.Namespace).Create(s.Context(),
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}, StringData: map[string]string{"word": secret}}, metav1.CreateOptions{})
	fleettest.Check(s.T, err)
	return fleettest.ConfigMap("copy", fmt.Sprintf(`{{ (lookup "v1" "Secret" %q "theirs").data.word | b64dec }}`, s.other.Namespace))
}

// referring returns a fleet file whose release takes its value from the other namespace.
func (s scene) referring() string {
	return fleettest.File(s.T, fmt.Sprintf("releases:\n  - name: app\n    chart: %s\n    clusters: [%s]\n    values:\n      - secret: {namespace: %s, name: theirs, key: word, targetPath: value}\n",
		s.chart(), s.Cluster.Name, s.other.Namespace))
}

func TestADeployerWorksInItsNamespace(t *testing.T) {
	s := newScene(t)
	d := s.member("deployer")
	own := fleettest.ConfigMap("seen", `{{ (lookup "v1" "Namespace" "" .Release.Namespace).metadata.name }}{{ len (lookup "v1" "Secret" .Release.Namespace "").items }}`)
	fleettest.Mentions(t, d.OK("install", "app", s.chart(own), "--create-namespace"), "The value is plain")
	s.want("what it looked up", s.ConfigMap("seen")["value"], s.Namespace+"0")

	rollout := id(d.bare, "apply", id(d.Tool, "plan", "app", s.chart(), "--set", "value=planned"))
	fleettest.Mentions(t, d.OK("get", "values", "app"), "planned")
	d.bare.OK("rollout", "undo", rollout)
	s.want("the value", s.ConfigMap("own")["value"], "plain")
	d.OK("eject", "app")
	d.OK("adopt", "app")
	d.OK("uninstall", "app")

	s.other.Flotilla.OK("install", "theirs", s.chart(), "--set", "value="+secret)
	elsewhere := fleettest.NewTool(t, d.bare.With("--cluster", s.Cluster.Name, "-n", s.other.Namespace))
	s.refused(elsewhere, "get", "values", "theirs")
	s.refused(elsewhere, "template", "theirs", s.chart())
	s.refused(elsewhere, "plan", "theirs", s.chart())
	s.want("the answer for a release that is not there", s.refused(elsewhere, "status", "absent"), s.refused(elsewhere, "status", "theirs"))
}

func TestADeployerWritesNothingOutside(t *testing.T) {
	s := newScene(t)
	d := s.member("deployer")
	foreign := fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: planted, namespace: %s}}", s.other.Namespace)
	for what, template := range map[string]string{
		"is elsewhere":     foreign,
		"planted":          "apiVersion: v1\nkind: List\nitems: [" + foreign + "]",
		"cluster-scoped":   s.role("namespace: " + s.Namespace),
		"ClusterRole":      s.role("annotations: {helm.sh/hook: pre-install}"),
		"leave it out":     s.role("annotations: {helm.sh/hook: pre-delete}"),
		"does not serve":   "apiVersion: later.example/v1\nkind: Later\nmetadata: {name: a, annotations: {helm.sh/hook: test}}",
		"widgets.access.e": crd,
	} {
		fleettest.Mentions(t, s.refused(d.Tool, "install", "app", s.chart(template), "--take-ownership"), what)
	}
	s.refused(d.Tool, "install", "app", s.chart(foreign), "--dry-run=server")
	s.refused(d.Tool, "plan", "app", s.chart(foreign))

	renderer := fleettest.Script(t, "sed 's/name: own/name: own\\n  namespace: "+s.other.Namespace+"/'")
	s.refused(d.Tool, "install", "app", s.chart(), "--post-renderer", renderer)

	absent := unique("absent")
	s.refused(s.token("deployer", "-n", absent).bare, "install", "app", s.chart(), "--cluster", s.Cluster.Name, "-n", absent, "--create-namespace")

	for _, namespace := range []string{s.Namespace, s.other.Namespace} {
		made, err := s.Client.CoreV1().ConfigMaps(namespace).List(t.Context(), metav1.ListOptions{})
		fleettest.Check(t, err)
		s.want("ConfigMaps in "+namespace, len(made.Items), 0)
	}
	s.want("the ClusterRole exists", s.hasRole(), false)

	withCRDs := s.chart()
	fleettest.Files{"crds/widget.yaml": crd}.Write(t, withCRDs)
	fleettest.Mentions(t, s.refused(d.Tool, "install", "app", withCRDs), "--skip-crds")
	d.OK("install", "app", withCRDs, "--skip-crds")
}

func TestADeployerReadsNothingOutside(t *testing.T) {
	s := newScene(t)
	d, copying := s.member("deployer"), s.hide()
	for _, template := range []string{
		copying,
		`# {{ lookup "v1" "Secret" "" "" }}`,
		`# {{ lookup "rbac.authorization.k8s.io/v1" "ClusterRole" .Release.Namespace "admin" }}`,
		`# {{ lookup "v1" "Namespace" .Release.Namespace "" }}`,
	} {
		s.refused(d.Tool, "install", "app", s.chart(template))
	}
	s.refused(d.Tool, "template", "app", s.chart(copying), "--dry-run=server")
	s.refused(d.Tool, "plan", "app", s.chart(copying))
	s.refused(d.Tool, "plan", "-f", s.referring())
}

func TestAWiderRevisionIsBeyondADeployer(t *testing.T) {
	s := newScene(t)
	d := s.member("deployer")
	s.Flotilla.OK("install", "app", s.chart(s.role("")), "--set", "value="+secret)
	for _, verb := range []string{"uninstall", "test", "eject", "suspend"} {
		s.refused(d.Tool, verb, "app")
	}
	s.refused(d.Tool, "upgrade", "app", s.chart(), "--reset-values")
	s.lacks(d.OK("status", "app", "-o", "json"), secret, "ClusterRole")
	s.want("the ClusterRole exists", s.hasRole(), true)

	s.Flotilla.OK("upgrade", "app", s.chart(s.hide()), "--reset-values")
	s.refused(d.Tool, "get", "manifest", "app")
	s.refused(d.Tool, "uninstall", "app", "--dry-run")
	records := `"{{ len (lookup "v1" "Secret" .Release.Namespace "").items }} {{ len (lookup "v1" "Secret" .Release.Namespace "sh.helm.release.v1.app.v2") }}"`
	d.OK("upgrade", "app", s.chart(fleettest.ConfigMap("records", records)))
	s.want("what it finds of Helm's records", s.ConfigMap("records")["value"], "0 0")
	d.OK("get", "manifest", "app")
	for _, revision := range []string{"1", "2"} {
		s.refused(d.Tool, "rollback", "app", revision)
	}
	s.refused(d.Tool, "diff", "app")

	// Values that were read elsewhere stay out of reach for as long as they are carried over.
	s.root.OK("apply", id(s.Flotilla, "plan", "-f", s.referring()))
	s.Flotilla.OK("upgrade", "app", s.chart())
	s.refused(d.Tool, "get", "values", "app")
	s.refused(d.Tool, "upgrade", "app", s.chart(), "--reuse-values", "--dry-run")
	s.refused(d.Tool, "upgrade", "app", s.chart())
	d.OK("upgrade", "app", s.chart(), "--reset-values")
}

// Helm stands in for a user who can only write its record, and the objects are
// then removed as if they had never been applied.
func TestHelmsRecordsWidenNothing(t *testing.T) {
	s := newScene(t)
	d := s.member("deployer")
	s.Helm.OK("install", "app", s.chart(s.role("")))
	s.refused(d.Tool, "adopt", "app")
	s.want("releases", names(s.Flotilla, "list"), "[]")
	s.Helm.OK("uninstall", "app")

	s.Flotilla.OK("install", "app", s.chart(), "--drift", "correct")
	s.Helm.OK("upgrade", "app", s.chart(s.role("")), "--set", "value=helm")
	fleettest.Check(t, s.Client.RbacV1().ClusterRoles().Delete(t.Context(), s.Namespace, metav1.DeleteOptions{}))
	fleettest.Check(t, s.Client.CoreV1().ConfigMaps(s.Namespace).Delete(t.Context(), "own", metav1.DeleteOptions{}))
	fleettest.Eventually(t, func() error {
		_, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(t.Context(), "own", metav1.GetOptions{})
		return err
	})
	s.want("the ClusterRole exists", s.hasRole(), false)
	s.refused(d.Tool, "adopt", "app")
	s.refused(d.Tool, "rollback", "app", "2")

	s.Flotilla.OK("adopt", "app")
	fleettest.Eventually(t, func() error {
		_, err := s.Client.RbacV1().ClusterRoles().Get(t.Context(), s.Namespace, metav1.GetOptions{})
		return err
	})
	fleettest.Mentions(t, s.Flotilla.OK("audit", "--user", "flotilla-server"), "sync")
}
