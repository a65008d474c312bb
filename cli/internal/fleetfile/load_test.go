package fleetfile

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const everyKey = `
apiVersion: flotilla.sh/v1
releases:
  - name: web
    namespace: shop
    chart: web
    repo: https://charts.example
    version: 1.10
    clusters: [a, 7]
    selector: env=prod
    values:
      - {file: a.yaml, clusters: [a]}
      - {inline: {a: 1}}
      - secret: {name: s, namespace: ns, key: k, targetPath: a.b, optional: true}
      - configMap: {name: c}
    dependsOn: [db]
    wait: false
    waitForJobs: true
    timeout: 90s
    test: true
    retries: 2
    rollbackOnFailure: true
    drift: {mode: "off", ignore: [{kind: Deployment, name: web, paths: [spec.replicas]}]}
    createNamespace: true
    crds: upgrade
    noHooks: true
    serviceAccount: deployer
    takeOwnership: true
    forceConflicts: false
    forceReplace: true
    recreateImmutable: true
    cleanupOnFail: true
    skipSchemaValidation: true
    disableOpenAPIValidation: true
    labels: {tier: 1}
    description: why
    historyMax: 0
    helmRecord: false
  - {name: db, chart: ./db, selector: env, values: null}
rollout:
  parallel: 5
  failureBudget: 10%
  offline: defer
  offlineExpiry: 1h
  waves: [{name: one, selector: ring, count: 2, percent: 50, parallel: 1, approval: true, soak: 1m}]
`

func wantProto[M proto.Message](t *testing.T, got M, text string) {
	t.Helper()
	want := got.ProtoReflect().New().Interface()
	if check(t, prototext.Unmarshal([]byte(text), want)); !proto.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestEveryKeyReachesTheRequest(t *testing.T) {
	file, err := parse(everyKey)
	check(t, err)
	web := file.Releases[0]
	if web.Version != "1.10" {
		t.Errorf("the version is %s", web.Version)
	}
	wantProto(t, web.spec("d"), `
		targets {clusters: ["a", "7"] selector: "env=prod"} depends_on: "default/db" retries: 2 test: true
		upgrade {
			release {namespace: "shop" name: "web"} chart {digest: "d" skip_schema_validation: true}
			apply {force_replace: true refuse_conflicts: true take_ownership: true recreate_immutable: true cleanup_on_fail: true skip_validation: true}
			run {timeout {seconds: 90} wait_for_jobs: true no_hooks: true service_account: "deployer"}
			record {description: "why" labels {key: "tier" value: "1"} history_max: 0 no_helm_record: true
				drift {mode: DRIFT_MODE_OFF ignore {kind: "Deployment" name: "web" paths: "spec.replicas"}}}
			crds: CRD_POLICY_UPGRADE create_namespace: true rollback_on_failure: true install: true values_mode: VALUES_MODE_RESET}`)
	wantProto(t, file.Releases[1].spec(""), `
		targets {selector: "env"}
		upgrade {release {namespace: "default" name: "db"} chart {} apply {} run {wait: true} record {drift {mode: DRIFT_MODE_WARN}}
			install: true values_mode: VALUES_MODE_RESET}`)
	wantProto(t, web.Values[2].Secret.proto("Secret").Reference, `kind: "Secret" namespace: "ns" name: "s" key: "k" target_path: "a.b" optional: true`)
	wantProto(t, file.Strategy(), `parallel: 5 max_failures_percent: 10 defer_for {seconds: 3600}
		waves {name: "one" selector: "ring" count: 2 percent: 50 parallel: 1 approval: true soak {seconds: 60}}`)
}

func load(t *testing.T, dir, text string) (*flotillav1.CreatePlanRequest, error) {
	t.Helper()
	file, err := parse(text)
	check(t, err)
	specs, _, err := file.Load(t.Context(), Sources{Dir: dir, Stderr: io.Discard})
	return &flotillav1.CreatePlanRequest{Releases: specs, Strategy: file.Strategy()}, err
}

func TestAFileAsUsersSaveItGivesTheSameRequest(t *testing.T) {
	clean := example(t)
	want, err := load(t, exampleDir, clean)
	check(t, err)
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	check(t, err)
	for name, text := range map[string]string{
		"CRLF": windows, "CR": strings.ReplaceAll(clean, "\n", "\r"), "BOM": "\ufeff" + clean, "UTF-16": wide,
		"no last line feed": strings.TrimSpace(clean), "document marks": "---\n" + clean + "---\n",
		"yes for true": strings.ReplaceAll(clean, ": true", ": yes"),
	} {
		if got, err := load(t, exampleDir, text); err != nil || !proto.Equal(got, want) {
			t.Errorf("%s: %v\n%v", name, err, got)
		}
	}
}

func TestInlineValuesAreReadAsAFileWouldBe(t *testing.T) {
	const values = `base: &base {big: 1000000, old: yes, quoted: "yes", gone: , tag: 1.10, text: !!str 5, date: 2024-01-02, octal: 0755}
copy: {<<: *base, big: 2, list: [{}, [], ~, "", '# no comment']}
folded: >
  one
  two

    indented
8080: port
`
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "v.yaml"), []byte(values), 0o600))
	chart, err := filepath.Abs(exampleDir + "/../charts/tenant")
	check(t, err)
	request, err := load(t, dir, strings.Replace(web, "./web", chart, 1)+"  values:\n  - file: v.yaml\n  - inline:\n      "+strings.ReplaceAll(values, "\n", "\n      "))
	check(t, err)
	if layers := request.GetReleases()[0].GetLayers(); !proto.Equal(layers[0], layers[1]) {
		t.Errorf("a file gives %s\ninline gives %s", layers[0].GetValues(), layers[1].GetValues())
	}
}

func TestWhatIsMissingIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		web: "f.yaml, line 2: chart " + exampleDir + "/web: path not found",
		strings.Replace(web, "./web", "../charts/tenant", 1) + "  values: [file: gone.yaml]": "f.yaml, line 5: values file " + exampleDir + "/gone.yaml: no such file",
	} {
		if _, err := load(t, exampleDir, text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}
