package web_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// workload's objects carry their cluster's name, as the clusters share a control plane.
const workload = `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-{{ .Values.site }}}
data: {mode: {{ .Values.mode | default "live" | quote }}}
{{- with .Values.password }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ $.Release.Name }}-{{ $.Values.site }}}
stringData: {password: {{ quote . }}}
{{- end }}
{{- if .Values.pods }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-{{ .Values.site }}}
spec:
  progressDeadlineSeconds: 86400
  selector: {matchLabels: {app: {{ .Release.Name }}-{{ .Values.site }}}}
  template:
    metadata: {labels: {app: {{ .Release.Name }}-{{ .Values.site }}}}
    spec:
      containers: [{name: main, image: "app:{{ .Chart.Version }}"}]
      {{- if .Values.stuck }}
      schedulerName: none
      {{- end }}
{{- end }}
{{- if .Values.broken }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-{{ .Values.site }}-extra, labels: {not valid: x}}
{{- end }}
`

func chart(t *testing.T, name, version string) string {
	return fleettest.Chart(t, fleettest.Files{
		"Chart.yaml":              fmt.Sprintf("{apiVersion: v2, name: %s, version: %s, appVersion: v%[2]s}", name, version),
		"templates/workload.yaml": workload,
		"templates/NOTES.txt":     `{{ .Values.notes | default "Thank you for installing." }}`,
	})
}

// entry is a release of a fleet file. values are more layers.
func entry(t *testing.T, release, version, clusters string, values ...string) string {
	namespace, name, _ := strings.Cut(release, "/")
	for cluster := range strings.FieldsSeq(clusters) {
		values = append(values, fmt.Sprintf("{clusters: [%s], inline: {site: %[1]s}}", cluster))
	}
	return fmt.Sprintf("- {name: %s, namespace: %s, chart: %q, clusters: [%s], helmRecord: false, createNamespace: true, values: [%s]}\n",
		name, namespace, chart(t, name, version), strings.Join(strings.Fields(clusters), ", "), strings.Join(values, ", "))
}

func plan(t *testing.T, releases string, flags ...string) string {
	t.Helper()
	folder := t.TempDir()
	fleettest.Files{"fleet.yaml": "releases:\n" + releases}.Write(t, folder)
	return id(admin(t), append([]string{"plan", "-f", filepath.Join(folder, "fleet.yaml")}, flags...)...)
}

var sceneOnce sync.Once

// scene returns the administrator's CLI of a fleet in which the shop has failed
// on nyc-1, has drifted on fra-1, and is behind on sin-1, which is offline. On
// ams-1, metrics is deployed but its Pod is never scheduled.
func scene(t *testing.T) fleettest.Tool {
	t.Helper()
	cli := admin(t)
	sceneOnce.Do(func() {
		for name, labels := range map[string]string{"ams-1": "region=eu", "fra-1": "region=eu", "nyc-1": "region=us", "sfo-1": "region=us", "sin-1": "region=ap"} {
			added := fleettest.JSON[struct{ JoinToken string }](cli, "cluster", "add", name, "--label", "env=prod", "--label", labels)
			agents[name] = shared.Agent(name, "--join", added.JoinToken, "--kubeconfig", shared.Clusters[0].Kubeconfig, "--namespace", "agent-"+name)
			fleettest.Check(t, agents[name].Launch())
		}
		for name := range agents {
			fleettest.Check(t, shared.AwaitState(t.Context(), name, "online"))
		}
		const all = "ams-1 fra-1 local nyc-1 sfo-1 sin-1"
		cli.OK("apply", plan(t, entry(t, "shop/shop", "2.3.0", all, "{inline: {password: first-secret}}")+
			entry(t, "shop/cart", "1.8.2", "ams-1 fra-1 nyc-1 sfo-1")+
			entry(t, "ingress/ingress", "4.13.0", "ams-1 fra-1 local nyc-1")+entry(t, "ingress/ingress", "4.12.1", "sfo-1 sin-1")+
			entry(t, "platform/metrics", "0.9.4", all)+entry(t, "platform/certificates", "1.19.1", all)))
		agents["sin-1"].Kill()
		cli.OK("apply", plan(t, entry(t, "shop/shop", "2.4.0", "ams-1 fra-1 local sfo-1",
			"{inline: {password: second-secret, mode: fast}}", "{clusters: [ams-1, fra-1], inline: {pods: true}}")))
		cli.Fails("upgrade", "shop", chart(t, "shop", "2.4.0"), "-n", "shop", "--cluster", "nyc-1", "--helm-record=false", "--set", "site=nyc-1,broken=true")
		cli.OK("upgrade", "metrics", chart(t, "metrics", "0.9.4"), "-n", "platform", "--cluster", "ams-1", "--helm-record=false", "--set", "site=ams-1,pods=true,stuck=true")
		_, err := shared.Clusters[0].Client.CoreV1().ConfigMaps("shop").Patch(t.Context(), "shop-fra-1", types.MergePatchType,
			[]byte(`{"data":{"mode":"debug"}}`), metav1.PatchOptions{FieldManager: "kubectl-edit"})
		fleettest.Check(t, err)
		cli.OK("drift", "shop", "-n", "shop", "--cluster", "fra-1")
		cli.OK("suspend", "cart", "-n", "shop", "--cluster", "sfo-1", "--reason", "Frozen for the sale")
		fleettest.Check(t, shared.AwaitState(t.Context(), "sin-1", "offline"))
	})
	return cli
}
