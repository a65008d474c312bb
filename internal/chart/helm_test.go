package chart_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// dump is a template that shows all that its chart sees.
var dump = charttest.ConfigMap("{{ .Chart.Name }}",
	"{{ list .Values .Chart .Release .Template (keys .Subcharts | sortAlpha) | toJson | quote }}")

func object(kind, name, annotations string) string {
	return "---\napiVersion: v1\nkind: " + kind + "\nmetadata:\n  name: " + name + "\n  annotations: {" + annotations + "}\n"
}

// umbrella has subcharts in each form, chosen in each way.
func umbrella(t *testing.T) files {
	return files{
		"Chart.yaml": charttest.Metadata("sample") + `dependencies:
  - {name: db, version: 0.1.x, condition: "db.enabled,global.db", import-values: [shared, {child: tuning, parent: imported}]}
  - {name: db, version: 0.1.x, alias: replica, tags: [spare]}
  - {name: packed, version: "*", condition: packed.enabled}
  - {name: lib, version: 0.1.0}
`,
		"values.yaml":                       "global: {region: eu}\ntags: {spare: false}\nreplica: {size: 2}\nbig: 1000000\nunset: null\n",
		"templates/dump.yaml":               dump,
		"templates/from-lib.yaml":           `{{ include "lib.map" . }}`,
		"templates/NOTES.txt":               "Installed {{ .Release.Name }}.\n",
		"charts/db/Chart.yaml":              charttest.Metadata("db") + "dependencies: [{name: disk, version: 0.1.0, condition: disk.enabled}]\n",
		"charts/db/values.yaml":             "size: 1\ntuning: {pool: 5}\nexports: {shared: {port: 5432}}\n",
		"charts/db/templates/dump.yaml":     dump,
		"charts/db/templates/NOTES.txt":     "A database.\n",
		"charts/db/charts/disk/Chart.yaml":  charttest.Metadata("disk"),
		"charts/db/charts/disk/templates/d": dump,
		"charts/undeclared/Chart.yaml":      charttest.Metadata("undeclared"),
		"charts/undeclared/templates/d":     dump,
		"charts/_ignored/anything":          "",
		"charts/lib/Chart.yaml":             charttest.Metadata("lib") + "type: library\n",
		"charts/lib/templates/_map.tpl":     `{{ define "lib.map" }}` + charttest.ConfigMap("lib", "{{ .Chart.Name }}") + "{{ end }}",
		"charts/lib/templates/never.yaml":   dump,
		"charts/packed-0.1.0.tgz.prov":      "signature",
		"charts/packed-0.1.0.tgz":           string(charttest.Chart(t, files{"Chart.yaml": charttest.Metadata("packed"), "templates/dump.yaml": dump})),
	}
}

func TestSameAsHelm(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		files  files
		values string
	}{
		"subcharts":           {umbrella(t), ""},
		"conditions and tags": {umbrella(t), "tags: {spare: true}\npacked: {enabled: false}\nreplica: {disk: {enabled: false}}"},
		"a second condition":  {umbrella(t), "global: {db: false}"},
		"nulls":               {umbrella(t), "big: null\nglobal: {region: null}\ndb: {size: null, tuning: {pool: null}}\nnew: null"},
		"order of kinds": {files{
			"templates/a.yaml":   object("Zebra", "z", "") + object("Service", "b", "") + object("Ant", "a", "") + object("Service", "a", ""),
			"templates/b/c.yaml": object("Deployment", "d", "") + object("Namespace", "n", "") + object("Service", "c", ""),
		}, ""},
		"hooks": {files{"templates/hooks.yaml": object("Job", "late", `helm.sh/hook: " Post-Install, pre-upgrade", helm.sh/hook-weight: "-5"`) +
			object("Secret", "early", `helm.sh/hook: pre-install, helm.sh/hook-weight: heavy, helm.sh/hook-delete-policy: "hook-failed, hook-succeeded"`) +
			object("Pod", "test", "helm.sh/hook: test-success, helm.sh/hook-output-log-policy: hook-failed") +
			object("Pod", "unknown", "helm.sh/hook: crd-install"),
		}, ""},
		"separators": {files{
			"templates/glued.yaml":   "\n\n  ---" + charttest.ConfigMap("a", "a") + "--- # remark\n" + charttest.ConfigMap("b", "|\n    ---\n    b") + "---\n---\n\n",
			"templates/comment.yaml": "# nothing else",
			"templates/blank.yaml":   " \n{{/* nothing */}}\n",
			"templates/windows.yaml": "\uFEFF" + strings.ReplaceAll(object("Secret", "c", "")+object("Secret", "d", ""), "\n", "\r\n"),
		}, ""},
		"functions": {files{
			"files/a.bin":  "\xff\xfe\x00\x01",
			"files/b.conf": "{{ .Release.Name }}\r\n",
			"templates/f.yaml": charttest.ConfigMap("f", `{{ list (.Files.Glob "files/*").AsSecrets (tpl (.Files.Get "files/b.conf") .) (lookup "v1" "Pod" "" "")
				(getHostByName "localhost") .Capabilities.HelmVersion.Version (.Capabilities.APIVersions.Has "apps/v1") | toJson | quote }}{{ .Values.missing }}`),
		}, ""},
		"a chart of Helm 2": {files{
			"Chart.yaml":                 "name: sample\nversion: 0.1.0\n",
			"requirements.yaml":          "dependencies: [{name: db, version: 0.1.0, alias: store}]",
			"charts/db/Chart.yaml":       "name: db\nversion: 0.1.0\n",
			"charts/db/templates/d.yaml": dump,
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantSameAsHelm(t, charttest.Chart(t, test.files), test.values)
		})
	}
}

// wantSameAsHelm compares a revision with the one that the Helm binary would store.
func wantSameAsHelm(t *testing.T, archive []byte, valuesFile string) {
	t.Helper()
	want := helmsRelease(t, archive, valuesFile)

	user, err := loader.LoadValues(strings.NewReader(valuesFile))
	check(t, err)
	encoded, err := values.Encode(user)
	check(t, err)
	in := install(string(encoded))
	in.WantChartFiles = true
	bundle, err := chart.Load(archive)
	check(t, err)
	out, err := bundle.Render(t.Context(), in, nil)
	check(t, err)

	wantText(t, out.Content.GetManifest(), want.Manifest)
	wantText(t, out.Content.GetNotes(), want.Info.Notes)

	var hooks []*release.Hook
	for _, h := range out.Content.GetHooks() {
		hook := &release.Hook{}
		check(t, json.Unmarshal([]byte(asJSON(t, map[string]any{
			"name": h.GetName(), "kind": h.GetKind(), "path": h.GetPath(), "manifest": h.GetManifest(), "events": h.GetEvents(),
			"weight": h.GetWeight(), "delete_policies": h.GetDeletePolicies(), "output_log_policies": h.GetOutputLogPolicies(),
		})), hook))
		hooks = append(hooks, hook)
	}
	wantText(t, asJSON(t, hooks), asJSON(t, want.Hooks))

	recorded := &helmchart.Chart{}
	check(t, json.Unmarshal(out.Content.GetChartFiles(), recorded))
	check(t, json.Unmarshal(out.Content.GetChartMetadata(), &recorded.Metadata))
	check(t, json.Unmarshal(out.Content.GetChartValues(), &recorded.Values))
	wantText(t, asJSON(t, recorded), asJSON(t, want.Chart))
}

func helmsRelease(t *testing.T, archive []byte, valuesFile string) *release.Release {
	t.Helper()
	helm, err := testbed.Tool("helm")
	check(t, err)
	home := t.TempDir()
	path := filepath.Join(home, "chart.tgz")
	check(t, os.WriteFile(path, archive, 0o600))

	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), helm, "install", "shop", path, "-n", "store", "-f", "-", "--dry-run=client", "-o", "json")
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{"HOME=" + home}, strings.NewReader(valuesFile), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("helm: %v\n%s", err, &stderr)
	}
	stored := &release.Release{}
	check(t, json.Unmarshal(out, stored))
	return stored
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.MarshalIndent(value, "", " ")
	check(t, err)
	return string(text)
}
