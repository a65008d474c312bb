package differential_test

import (
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

const umbrella = "testdata/umbrella"

func TestSubchartsComeAndGo(t *testing.T) {
	p := newPair(t)
	p.fails("install", release, umbrella, "--set", "replica.size=large")
	p.ok("install", release, umbrella, "--set", "database.enabled=false,tags.observed=true")
	p.want("live ConfigMap/trial-database .kind", absent)
	p.fails("upgrade", release, umbrella, "--set", "replicas=-1")
	p.ok("upgrade", release, umbrella, "--set", "replica.backup.enabled=true,database.backup.enabled=false,global.region=us", "--wait")
	p.want("live ConfigMap/trial-database .kind", "ConfigMap")
	p.want("live ConfigMap/trial-metrics .kind", absent)
}

func TestValuesModes(t *testing.T) {
	version := func(defaults string) string {
		return fleettest.Chart(t, fleettest.Files{
			"values.yaml":           defaults,
			"templates/values.yaml": fleettest.ConfigMap("values", "{{ toJson .Values | quote }}"),
		})
	}
	old, next := version("{default: old, dropped: old, nested: {a: 1, b: 2}}"), version("{default: new, nested: {a: 1, b: 2}}")
	p := newPair(t)
	p.ok("install", release, old, "--set", "given=1,nested.a=null", "--set-string", "text=007", "--set-json", `list=[1.5,{"a":null}]`)
	// Helm hands the stored null to the templates, where it had removed a default.
	p.run(outcome{differs: []string{"revision.manifest[1]", "live ConfigMap/values .data.value"}},
		"upgrade", release, next, "--reuse-values", "--set", "more=2,given=null")
	p.ok("upgrade", release, next, "--reset-then-reuse-values", "--set", "nested.b=null")
	p.ok("upgrade", release, old)
	p.ok("upgrade", release, old, "--set", "only=this")
	p.ok("upgrade", release, next, "--reset-values")
	p.want("live ConfigMap/values .data.value", `{"default":"new","nested":{"a":1,"b":2}}`)
}

func TestHistory(t *testing.T) {
	chart := fleettest.Chart(t, fleettest.Files{"templates/a.yaml": fleettest.ConfigMap("a", "{{ toJson .Release | quote }}")})
	p := newPair(t)
	p.ok("install", release, chart, "--description", "The first", "--labels", "team=a,tier=b")
	p.fails("install", release, chart)
	p.ok("upgrade", release, chart, "--labels", "tier=null")
	p.ok("uninstall", release, "--keep-history")
	p.ok("rollback", release, "1")
	p.ok("upgrade", release, chart, "--history-max", "2")
	p.ok("uninstall", release, "--keep-history")
	p.ok("install", release, chart, "--replace")
	p.ok("uninstall", release)
}
