package command

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const sample = "testdata/sample"

func TestOfflineOutputIsHelms(t *testing.T) {
	helm := isolate(t)
	deployed := regexp.MustCompile(`LAST DEPLOYED: .*`)
	for _, line := range []string{
		"template",
		"template --generate-name",
		"template --name-template {{lower(`WEB`)}}",
		"template web -n shop --set greeting=hi --is-upgrade",
		"template web --kube-version 1.30 -a example.com/v1",
		"template web --include-crds",
		"template web --include-crds --skip-crds --skip-tests",
		"template web --no-hooks",
		"template web --wait --atomic --timeout 1s --create-namespace --server-side=false --dry-run",
		"template web -s templates/settings.yaml",
		"template web -s templates/tests/probe.yaml -s charts/*/templates/*",
		"template web --include-crds -s crds/widgets.yaml -s templates/*.yaml",
		"install web --dry-run=client",
		"install web --dry-run --hide-secret --hide-notes --no-hooks",
		"install web --dry-run=client --debug --set greeting=hi",
	} {
		t.Run(line, func(t *testing.T) {
			args := append(strings.Fields(line), sample)
			for i := range args {
				args[i] = strings.ReplaceAll(args[i], "(", " (")
			}
			got, want := ok(t, args...), output(t, helm, args...)
			if deployed.ReplaceAllString(got, "") != deployed.ReplaceAllString(want, "") {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestOutputDirIsHelms(t *testing.T) {
	helm := isolate(t)
	for _, flags := range [][]string{{"--include-crds"}, {"--release-name", "--include-crds", "--skip-tests"}} {
		ours, theirs := t.TempDir(), t.TempDir()
		args := append([]string{"template", "web", sample}, flags...)
		want := strings.ReplaceAll(output(t, helm, append(args, "--output-dir", theirs)...), theirs, ours)
		// A second run replaces the files of the first.
		for range 2 {
			if got := ok(t, append(args, "--output-dir", ours)...); got != want {
				t.Errorf("%q printed\n%s\nwant\n%s", flags, got, want)
			}
			if got, want := readTree(t, ours), readTree(t, theirs); !maps.Equal(got, want) {
				t.Errorf("%q wrote\n%v\nwant\n%v", flags, got, want)
			}
		}
	}
}

func readTree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(data)
		return err
	}))
	return files
}

func TestTemplateAsJSONHoldsTheSameText(t *testing.T) {
	isolate(t)
	var got struct{ Manifest string }
	check(t, json.Unmarshal([]byte(ok(t, "template", sample, "-o", "json")), &got))
	if want := ok(t, "template", sample); got.Manifest != want {
		t.Errorf("got\n%s\nwant\n%s", got.Manifest, want)
	}
}

func TestTemplateRunsThePostRenderer(t *testing.T) {
	isolate(t)
	script := writeFile(t, filepath.Join(t.TempDir(), "rewrite"), "#!/bin/sh\nexec sed \"$1\"\n")
	got := ok(t, "template", sample, "--post-renderer", script, "--post-renderer-args", "s/hello/goodbye/")
	if !strings.Contains(got, "greeting: goodbye") {
		t.Errorf("not rewritten:\n%s", got)
	}
}

func TestDebugShowsInvalidYAML(t *testing.T) {
	isolate(t)
	args := []string{"template", sample, "--set-literal", "greeting=a: b: c"}
	refuses(t, "Add --debug", args...)
	r := run(t, append(args, "--debug")...)
	if r.status != statusFailed || !strings.Contains(r.stdout, "greeting: a: b: c") || !strings.Contains(r.stderr, "templates/settings.yaml") {
		t.Errorf("got %+v", r)
	}
}

func TestAConfiguredClusterYieldsToFlagsThatDescribeOne(t *testing.T) {
	isolate(t)
	t.Setenv("FLOTILLA_CLUSTER", "edge-1")
	refuses(t, "no server is configured", "template", sample)
	r := run(t, "template", sample, "--kube-version", "1.30.1")
	if !strings.Contains(r.stdout, `kubernetes130: "true"`) || !strings.Contains(r.stderr, "WARNING: no cluster is asked") {
		t.Errorf("got %+v", r)
	}
}
