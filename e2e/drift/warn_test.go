package drift_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const (
	secret  = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: hunter1}}"
	editedA = `a data.value "hand">"chart" by kubectl-edit`
)

func TestEditsAndDeletionsAreNoticedAndLeftAlone(t *testing.T) {
	onEach(t, func(s scene) {
		dir := chart(s.T, secret)
		s.Flotilla.OK("install", "app", dir)
		s.want("a new release", s.Flotilla.OK("drift", "app", "--detailed-exitcode"), "No drift.\n")

		s.editA("value", "hand")
		s.remove("b")
		s.patch("/api/v1/namespaces/NS/secrets/key", `{"stringData": {"password": "hunter2"}}`)
		s.awaitKnown(`key data.password "(hidden)">"(hidden)" by kubectl-edit; ` + editedA + "; b missing")
		fleettest.Mentions(s.T, s.Flotilla.OK("status", "app"), "DRIFT: 3 objects differ, found ")
		fleettest.Mentions(s.T, s.Flotilla.OK("list"), "NOTE", "drifted ")
		fleettest.Mentions(s.T, s.Flotilla.OK("drift", "app"), "ConfigMap/a", "data.value", `"hand"`, `"chart"`, "kubectl-edit", "s ago", "(deleted)", "(hidden)")
		s.want("the exit status", s.status("drift", "app", "--detailed-exitcode"), "2")
		s.want("the server's operations", s.syncs()+s.ConfigMap("a")["value"], "hand")

		s.editA("value", "chart")
		s.awaitKnown(`key data.password "(hidden)">"(hidden)" by kubectl-edit; b missing`)
		s.Flotilla.OK("upgrade", "app", dir)
		s.want("the drift after an upgrade", s.drift()+s.drift("app"), "")
	})
}

const managedElsewhere = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, resources: {limits: {cpu: 0.5}}}]}}}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: once},
  spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: job}]}}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: {{ .Release.Namespace }} },
  webhooks: [{name: check.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1", caBundle: Cg==}}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: {{ .Release.Namespace }} }, rules: [],
  aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: app}}]}}`

// The test stands in for the controllers.
func TestControllersWorkIsNotDrift(t *testing.T) {
	onEach(t, func(s scene) {
		s.Flotilla.OK("install", "app", chart(s.T, managedElsewhere))
		s.patch("/apis/apps/v1/namespaces/NS/deployments/web/scale", `{"spec": {"replicas": 5}}`)
		s.patch("/apis/apps/v1/namespaces/NS/deployments/web/status", `{"status": {"replicas": 5}}`)
		s.patch("/apis/apps/v1/namespaces/NS/deployments/web", `{"metadata": {"annotations": {"deployment.kubernetes.io/revision": "1"}}}`)
		s.patch("/apis/rbac.authorization.k8s.io/v1/clusterroles/NS", `{"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}`)
		webhooks := s.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
		webhook, err := webhooks.Get(s.Context(), s.Namespace, metav1.GetOptions{})
		fleettest.Check(s.T, err)
		webhook.Webhooks[0].ClientConfig.CABundle = []byte("injected")
		_, err = webhooks.Update(s.Context(), webhook, metav1.UpdateOptions{FieldManager: "injector"})
		fleettest.Check(s.T, err)
		fleettest.Check(s.T, s.Client.BatchV1().Jobs(s.Namespace).Delete(s.Context(), "once", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
		s.want("the drift", s.drift("app"), "")

		s.editA("value", "hand")
		s.awaitKnown(editedA)
	}, fleet.GRPC)
}

func TestThePolicyLastsUntilItIsChanged(t *testing.T) {
	onEach(t, func(s scene) {
		dir := chart(s.T)
		mode := func() string { return fleettest.JSON[[]report](s.Flotilla, "drift", "app")[0].Mode }
		s.Flotilla.OK("install", "app", dir, "--drift", "off", "--drift-ignore", "ConfigMap/b")
		s.editA("value", "hand")
		s.remove("b")
		s.want("the drift, when asked for", s.drift("app"), editedA)
		s.want("the known drift", s.drift(), "")

		s.Flotilla.OK("upgrade", "app", dir, "--drift", "warn")
		s.editA("value", "hand")
		s.remove("b")
		s.want("the drift", mode()+" "+s.drift("app"), "warn "+editedA)

		s.Flotilla.OK("upgrade", "app", dir, "--drift", "off")
		s.Flotilla.OK("upgrade", "app", dir, "--drift-ignore", "")
		s.remove("b")
		s.want("the drift", mode()+" "+s.drift("app"), "off b missing")
	}, fleet.Local)
}

func TestAnAdoptedReleaseIsWatched(t *testing.T) {
	onEach(t, func(s scene) {
		s.Helm.OK("install", "app", chart(s.T, secret, managedElsewhere))
		s.Flotilla.OK("adopt", "app")
		s.want("the drift", s.drift("app"), "")
		s.editA("value", "hand")
		s.awaitKnown(editedA)
	}, fleet.NATS)
}

func TestDriftSpansTheFleetAndOutlastsAnAgent(t *testing.T) {
	s, dir := scene{t, fleettest.NewScope(t, shared, fleet.GRPC)}, chart(t)
	everywhere := fleettest.NewTool(t, shared.CLI.With("-n", s.Namespace))
	s.Flotilla.OK("install", "app", dir)
	everywhere.OK("install", "app", dir, "--cluster", "local", "--create-namespace")
	s.editA("value", "hand")
	s.awaitKnown(editedA)
	if reports := fleettest.JSON[[]report](everywhere, "drift", "app"); len(reports) != 2 || len(reports[0].Objects) != 0 || len(reports[1].Objects) != 1 {
		t.Fatalf("the fleet's reports: %+v", reports)
	}
	fleettest.Mentions(t, everywhere.Fails("drift", "other"), `"other" is not in namespace`)
	fleettest.Mentions(t, everywhere.Fails("drift", "--cluster", "nowhere"), "nowhere")

	s.Agent.Kill()
	fleettest.Check(t, shared.AwaitState(t.Context(), s.Cluster.Name, "offline"))
	s.remove("b")
	out, _ := s.Flotilla.Run(t.Context(), "drift", "app")
	s.want("the status of a deferred uninstall", s.status("uninstall", "app", "--offline=defer"), "4")
	s.Flotilla.OK("suspend", "app")
	fleettest.Check(t, s.Agent.Launch())
	if out.Status != 4 || !strings.Contains(out.Stdout, "data.value") || !strings.Contains(out.Stdout, "offline") {
		t.Errorf("the drift of an offline cluster: %+v", out)
	}
	s.awaitKnown(editedA + "; b missing")
	fleettest.Mentions(t, s.Flotilla.OK("operation", "list", "-o", "json"), "was suspended by")
	s.WantHistory("app", "1 deployed")
}
