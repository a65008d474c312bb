package differential_test

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// standing has the differences that Flotilla means to have after any command.
var standing = map[string]*regexp.Regexp{
	"Flotilla also reports the cluster, the operation, a status's age and what is not ready": regexp.MustCompile(
		`^(history\[\d+]|revision)\.(cluster|operation|observed|unready\[.*)$`),
	"hooks and Helm's records name their operation, so that it can be resumed": regexp.MustCompile(
		`^live \S+ \.metadata\.annotations\.flotilla\.sh/(operation|hook-run|hook-of)$`),
	"Helm's record holds times, so only its labels are compared": regexp.MustCompile(
		`^live Secret/sh\.helm\.release\.v1\.\S+ \.(data\.release|metadata\.labels\.(created|modified)At)$`),
}

func alwaysDiffers(name string, helm, flotilla facts) bool {
	for _, pattern := range standing {
		if pattern.MatchString(name) {
			return true
		}
	}
	// Helm's rollback copies the old revision's runs of hooks, as if they were its
	// own, with the default policy that it notes on a hook when it runs it.
	if strings.HasSuffix(name, ".last_run.phase") && flotilla[name] == `""` ||
		strings.HasSuffix(name, ".delete_policies[0]") && helm[name] == "before-hook-creation" && flotilla[name] == "" {
		return strings.HasPrefix(flotilla["revision.info.description"], "Rollback to ")
	}
	// Each tool has its own words for the cause of a failure.
	helms, _, _ := strings.Cut(helm[name], " failed: ")
	ours, _, failed := strings.Cut(flotilla[name], " failed: ")
	return strings.HasSuffix(name, ".description") && failed && ours == helms
}

// In these tests Helm is wrong. They also show that the comparison sees a difference.

// onlyFlotilla is the outcome of a first install that Helm refuses.
var onlyFlotilla = outcome{helm: 1, differs: []string{"history", "revision", "order", "live"}}

func chartOf(t *testing.T, template string) string {
	return fleettest.Chart(t, fleettest.Files{"templates/all.yaml": template})
}

// patchBoth changes a ConfigMap in both clusters, as by hand.
func (p *pair) patchBoth(name, patch string) {
	p.t.Helper()
	fleettest.Check(p.t, p.onBoth(func(s *side) error {
		_, err := s.Client.CoreV1().ConfigMaps(p.namespace).Patch(p.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		return err
	}))
}

func TestIntendedStoredNumbersKeepTheirType(t *testing.T) {
	p, chart := newPair(t), chartOf(t, fleettest.ConfigMap("a", `"{{ .Values.v }}"`))
	p.ok("install", release, chart, "--set", "v=1000000")
	p.run(outcome{differs: []string{"revision.manifest[1]", "live ConfigMap/a .data.value"}}, "upgrade", release, chart, "--reuse-values")
	p.want("live ConfigMap/a .data.value", "1000000")
}

func TestIntendedStringDataLosesItsKeys(t *testing.T) {
	p := newPair(t)
	chart := chartOf(t, "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {stays: a {{ if .Release.IsInstall }}, goes: b{{ end }} }}")
	p.ok("install", release, chart)
	p.run(outcome{differs: []string{"live Secret/a .data.goes"}}, "upgrade", release, chart)
	p.want("live Secret/a .data.goes", absent)
}

func TestIntendedOnlyKeepKeeps(t *testing.T) {
	p := newPair(t)
	p.ok("install", release, chartOf(t, fleettest.ConfigMap("kept-by-hand", "a")+
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: to-delete, annotations: {helm.sh/resource-policy: delete}}}"))
	p.patchBoth("kept-by-hand", `{"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}}`)
	p.run(outcome{differs: []string{"live ConfigMap/kept-by-hand", "live ConfigMap/to-delete"}}, "uninstall", release)
	p.want("live ConfigMap/kept-by-hand .data.value", "a")
	p.want("live ConfigMap/to-delete .kind", absent)
}

func TestIntendedTheChartWinsOverAnEdit(t *testing.T) {
	p, chart := newPair(t), chartOf(t, fleettest.ConfigMap("a", "declared"))
	p.ok("install", release, chart)
	p.patchBoth("a", `{"data": {"value": "edited"}}`)
	p.run(outcome{helm: 1, differs: []string{"history", "revision.info", "live Secret/" + recordPrefix, "live ConfigMap/a .data.value"}},
		"upgrade", release, chart)
	p.want("live ConfigMap/a .data.value", "declared")
}

func TestIntendedAnUnknownKindMayComeWithItsCRD(t *testing.T) {
	p := newPair(t)
	p.run(onlyFlotilla, "install", release, chartOf(t, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dials.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Dial, plural: dials}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: example.com/v1, kind: Dial, metadata: {name: a}}`))
	p.want("live Dial/a .kind", "Dial")
	// Later charts must find the same APIs in both clusters.
	fleettest.NewTool(t, p.flotilla.tool).OK("uninstall", release, "--wait")
}

func TestIntendedHooksMayGenerateTheirNames(t *testing.T) {
	p := newPair(t)
	p.run(onlyFlotilla, "install", release, chartOf(t, fleettest.ConfigMap("a", "a")+
		"---\n{apiVersion: v1, kind: ConfigMap, metadata: {generateName: hook-, annotations: {helm.sh/hook: pre-install}}}"))
	p.want("revision.hooks[ConfigMap/].last_run.phase", "Succeeded")
}

func TestIntendedAnImmutableFieldStopsTheUpgradeBeforeItWrites(t *testing.T) {
	p := newPair(t)
	chart := chartOf(t, fleettest.ConfigMap("a", "r{{ .Release.Revision }}")+`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  selector: {matchLabels: {app: r{{ .Release.Revision }} }}
  template:
    metadata: {labels: {app: r{{ .Release.Revision }} }}
    spec: {containers: [{name: a, image: registry.example/a}]}`)
	p.ok("install", release, chart)
	p.run(outcome{helm: 1, flotilla: 1, differs: []string{"history[1]", "revision", "live Secret/" + recordPrefix, "live ConfigMap/a .data.value"}},
		"upgrade", release, chart)
	p.want("live ConfigMap/a .data.value", "r1")
}

// Helm forgets the release, and the hook can never be run again.
func TestIntendedAFailedUninstallCanBeRepeated(t *testing.T) {
	p := newPair(t)
	p.ok("install", release, hooks, "--set", "failing=announce", "--no-hooks")
	p.run(outcome{helm: 1, flotilla: 1, differs: []string{"history", "revision", "live Secret/" + recordPrefix}}, "uninstall", release)
	p.want("history[0].status", "failed")
	fleettest.NewTool(t, p.flotilla.tool).OK("uninstall", release, "--no-hooks")
}
