package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestEveryWayToGiveValues(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{"templates/all.yaml": fleettest.ConfigMap("all", "{{ toJson .Values | quote }}")})
	dir := t.TempDir()
	fleettest.Files{"values.yaml": "file: 1\nvalue: from the file\n", "text": "two\nlines"}.Write(t, dir)
	cmd := s.Flotilla.Command(t.Context(), s.deploy("-f", filepath.Join(dir, "values.yaml"), "-f", "-",
		"--set", "plain=1000000,list={a,b},app=null", "--set-string", "string=1", "--set-json", `json={"a":[1.5]}`,
		"--set-literal", "literal=a,b={c}", "--set-file", "text="+filepath.Join(dir, "text"))...)
	cmd.Stdin = strings.NewReader("value: from standard input\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	equal(t, "what the chart saw", s.ConfigMap("all")["value"],
		`{"file":1,"json":{"a":[1.5]},"list":["a","b"],"literal":"a,b={c}","plain":1000000,"string":"1","text":"two\nlines","value":"from standard input"}`)
}

const lookupTemplate = `apiVersion: v1
kind: Secret
metadata: {name: found}
stringData:
  found: {{ dig "data" "value" "nothing" (lookup "v1" "ConfigMap" .Release.Namespace "existing") }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  upgrade: {{ quote .Release.IsUpgrade }}
`

func TestDryRunsChangeNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{"templates/found.yaml": lookupTemplate})
	s.createConfigMap("existing")
	fleettest.Mentions(t, s.Flotilla.OK("install", "web", s.chart, "--dry-run=client"), "STATUS: pending-install", "found: nothing")
	out := s.Flotilla.Exits(0, s.deploy("--dry-run=server")...)
	fleettest.Mentions(t, out.Stdout, "found: by hand")
	fleettest.Mentions(t, out.Stderr, "nothing was changed", "2 created")
	if hidden := s.Flotilla.OK(s.deploy("--dry-run=server", "--hide-secret", "-o", "json")...); strings.Contains(hidden, "found: by hand") {
		t.Errorf("the Secret is shown: %s", hidden)
	}
	// Only the cluster knows that the object is taken.
	s.Flotilla.OK(s.deploy("--dry-run=client", "--set", "extra=existing")...)
	fleettest.Mentions(t, s.Flotilla.Fails(s.deploy("--dry-run=server", "--set", "extra=existing")...), "existing")
	s.wantConfigMaps("existing")

	s.Flotilla.OK(s.deploy("--set", "value=one")...)
	s.Flotilla.OK(s.deploy("--set", "value=two")...)
	fleettest.Mentions(t, s.Flotilla.OK(s.deploy("--dry-run", "--set", "value=three")...), "REVISION: 3", `value: "three"`)
	fleettest.Mentions(t, s.Flotilla.OK("rollback", "web", "--dry-run=server"), "nothing was changed", "updated   ConfigMap")
	fleettest.Mentions(t, s.Flotilla.OK("uninstall", "web", "--dry-run"), "nothing was changed")
	fleettest.Mentions(t, s.Flotilla.OK("uninstall", "absent", "--dry-run", "--ignore-not-found"), `release "absent"`, "would do nothing")
	s.WantHistory("web", "1 superseded, 2 deployed")
	s.wantValue("two")
}

func TestTemplateWithAndWithoutACluster(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{"templates/found.yaml": lookupTemplate})
	s.createConfigMap("existing")
	template := func(flags ...string) []string { return append([]string{"template", "web", s.chart}, flags...) }

	offline := fleettest.NewTool(t, shared.CLI.WithEnv("FLOTILLA_CONFIG=").With("-n", s.Namespace))
	equal(t, "the offline output", offline.OK(template()...), s.Helm.OK(template()...))
	want := s.Helm.OK(template("--dry-run=server", "--is-upgrade")...)
	fleettest.Mentions(t, want, "found: by hand", `upgrade: "true"`)
	equal(t, "the output", s.Flotilla.OK(template("--is-upgrade")...), want)
	equal(t, "the checked output", s.Flotilla.OK(template("--is-upgrade", "--dry-run=server")...), want)

	s.Flotilla.OK(template("--set", "extra=existing")...)
	fleettest.Mentions(t, s.Flotilla.Fails(template("--set", "extra=existing", "--validate")...), "existing")
}

func TestPostRenderer(t *testing.T) {
	t.Parallel()
	s := newScene(t, nil)
	script := fleettest.Script(t, `exec sed "$1"`)
	with := func(expression string, flags ...string) []string {
		return append(s.deploy("--post-renderer", script, "--post-renderer-args", expression), flags...)
	}
	s.Flotilla.OK(with("s/default/first/")...)
	s.wantValue("first")
	fleettest.Mentions(t, s.Flotilla.OK(with("s/default/preview/", "--dry-run=server")...), `value: "preview"`)
	fleettest.Mentions(t, s.Flotilla.Fails(with("s/unterminated")...), "post-renderer")
	s.Flotilla.OK(with("s/default/second/")...)
	s.wantValue("second")
	s.Flotilla.OK("rollback", "web")
	s.wantValue("first")
}

func TestNotes(t *testing.T) {
	t.Parallel()
	s := newScene(t, fleettest.Files{
		"templates/NOTES.txt":              "Welcome\x1b]0;title\x07\x1b[2J aboard.",
		"charts/cache/Chart.yaml":          "{apiVersion: v2, name: cache, version: 1.0.0}",
		"charts/cache/templates/NOTES.txt": "The cache is cold.",
	})
	notes := func(flags ...string) string {
		_, text, _ := strings.Cut(s.Flotilla.OK(s.deploy(flags...)...), "NOTES:\n")
		return text
	}
	equal(t, "the notes", notes(), "Welcome]0;title aboard.\n")
	equal(t, "the hidden notes", notes("--hide-notes"), "")
	fleettest.Mentions(t, notes("--render-subchart-notes"), "aboard.", "The cache is cold.")
}
