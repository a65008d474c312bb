package release_test

import (
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestDiffOfRevisionsAndOfClusters(t *testing.T) {
	t.Parallel()
	x, chart := newTrio(t), settings(t)
	fleettest.Files{
		"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  password: {{ .Values.password }}\n",
		"templates/hook.yaml":   "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: before\n  annotations: {helm.sh/hook: pre-delete}\ndata: {chart: {{ .Chart.Version }} }\n",
	}.Write(t, chart)
	x.all.OK("install", "app", chart, "--set", "password=hunter-one")
	fleettest.Mentions(t, x.cli.Fails("diff", "app", "--cluster", "local"), "no revision before 1")
	fleettest.Mentions(t, x.all.Fails("diff", "app"), "3 are chosen")
	fleettest.Mentions(t, x.cli.OK("diff", "app", "--cluster", "via-nats", "--cluster", "local", "--detailed-exitcode"), "No differences.")

	fleettest.Files{"Chart.yaml": "apiVersion: v2\nname: sample\nversion: 0.2.0\n"}.Write(t, chart)
	x.cli.OK("upgrade", "app", chart, "--cluster", "via-grpc", "--set", "password=hunter-two,value=new")
	for format, parts := range map[string][]string{
		"table":    {"revision 1 on via-grpc (superseded) → revision 2", "version: 0.1.0 → 0.2.0", "~ password\n", "+ value\n", "data.value", "data.password", "Hooks:\n  ~ ConfigMap"},
		"markdown": {"### Release `", "```diff\n! password\n+ value\n```"},
		"json":     {`"differs":true`, `{"key":"password","change":"changed"}`, `"path":"data.value","before":"default","after":"new"`, `"hidden":true`},
	} {
		out := x.cli.Exits(2, "diff", "app", "--cluster", "via-grpc", "--detailed-exitcode", "-o", format)
		fleettest.Mentions(t, out.Stdout, parts...)
		if strings.Contains(out.Stdout, "hunter") || strings.Contains(out.Stdout, "aHVudGVy") {
			t.Errorf("the %s shows a password:\n%s", format, out.Stdout)
		}
	}
	fleettest.Mentions(t, x.cli.OK("diff", "app", "--cluster", "via-grpc", "--cluster", "local"), "revision 2 on via-grpc (deployed) → revision 1 on local", "- value\n")
	fleettest.Mentions(t, x.cli.OK("diff", "app", "2", "1", "--cluster", "via-grpc"), "0.2.0 → 0.1.0")
	fleettest.Mentions(t, x.cli.Fails("diff", "app", "9", "--cluster", "via-grpc"), "revision 9")
}
