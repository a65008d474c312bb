package source_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/cli/internal/source"
	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/testbed"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// user has a home of their own, which Helm and this package share, and works in it.
type user struct {
	*testing.T
	helmPath string
	stdin    string
	stderr   bytes.Buffer
}

func newUser(t *testing.T) *user {
	t.Helper()
	helm, err := testbed.Tool("helm")
	if err != nil {
		t.Fatal(err)
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HELM_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	home := t.TempDir()
	for _, name := range []string{"HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME", "DOCKER_CONFIG", "GNUPGHOME", "KUBECONFIG"} {
		t.Setenv(name, filepath.Join(home, name))
	}
	t.Chdir(home)
	u := &user{T: t, helmPath: helm}
	// With a login in them, neither file sends anyone to the machine's keychain.
	logins := `{"auths": {"unused.invalid": {"auth": "YTpi"}}}`
	u.write(".", map[string]string{"HELM_CONFIG_HOME/registry/config.json": logins, "DOCKER_CONFIG/config.json": logins})
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(dir string, files map[string]string) {
	u.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		u.must(os.MkdirAll(filepath.Dir(path), 0o755))
		u.must(os.WriteFile(path, []byte(content), 0o755))
	}
}

func (u *user) read(path string) string {
	u.Helper()
	data, err := os.ReadFile(path)
	u.must(err)
	return string(data)
}

// chart writes a chart that shows its version, its files and its values' types.
func (u *user) chart(name, version string) {
	u.Helper()
	u.write(name, map[string]string{
		"Chart.yaml": "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n",
		"templates/show.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Chart.Name }}
data:
  version: {{ .Chart.Version }}
  values: {{ printf "%#v" .Values | quote }}
  files: {{ toJson .Files | quote }}
`,
	})
}

func (u *user) helm(args ...string) string {
	u.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(u.Context(), u.helmPath, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(u.stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		u.Fatalf("helm %q: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// command is a command line: a chart and Helm's flags.
type command struct {
	ref    string
	helm   source.HelmOptions
	chart  source.ChartOptions
	values source.ValuesOptions
	post   source.PostRenderOptions
}

func (u *user) parse(args ...string) *command {
	u.Helper()
	c, flags := &command{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	c.helm.AddFlags(flags)
	c.chart.AddFlags(flags)
	c.values.AddFlags(flags)
	c.post.AddFlags(flags)
	u.must(flags.Parse(args))
	c.ref = flags.Arg(0)
	return c
}

func (u *user) load(args ...string) *source.Chart {
	u.Helper()
	c := u.parse(args...)
	loaded, err := source.Load(u.Context(), c.ref, c.chart, c.helm, io.Discard)
	u.must(err)
	return loaded
}

// template takes a command line all the way to a manifest, as the CLI and the server do.
func (u *user) template(args ...string) (string, error) {
	u.Helper()
	c, ctx := u.parse(args...), u.Context()
	u.stderr.Reset()
	loaded, err := source.Load(ctx, c.ref, c.chart, c.helm, &u.stderr)
	if err != nil {
		return "", err
	}
	merged, err := c.values.Merge(ctx, c.helm, strings.NewReader(u.stdin))
	if err != nil {
		return "", err
	}
	encoded, err := values.Encode(merged)
	u.must(err)
	bundle, err := chart.Load(loaded.Archive)
	u.must(err)
	in := chart.Input{
		Release: &flotillav1.ReleaseRef{Name: "r", Namespace: "default"}, Revision: 1,
		Chart: &flotillav1.ChartInput{Values: encoded}, FilesOnly: c.post.Enabled(),
	}
	out, err := bundle.Render(ctx, in, nil)
	if err == nil && c.post.Enabled() {
		in.FilesOnly, in.PostRendered = false, out.Files
		if out.Files.Files, err = c.post.Run(ctx, c.helm, out.Files.GetFiles()); err == nil {
			out, err = bundle.Render(ctx, in, nil)
		}
	}
	if err != nil {
		return "", err
	}
	manifest := strings.TrimSpace(out.Content.GetManifest()) + "\n"
	for _, hook := range out.Content.GetHooks() {
		manifest += "---\n# Source: " + hook.GetPath() + "\n" + hook.GetManifest() + "\n"
	}
	return manifest, nil
}

// gives checks that a command line's manifest has the text, and returns it.
func (u *user) gives(text string, args ...string) string {
	u.Helper()
	got, err := u.template(args...)
	if err != nil || !strings.Contains(got, text) {
		u.Fatalf("%q: got %v, want %q in\n%.2000s", args, err, text, got)
	}
	return got
}

// agrees also checks that Helm makes the same of it. Helm goes second, so that it fills no cache.
func (u *user) agrees(text string, args ...string) {
	u.Helper()
	got := u.gives(text, args...)
	want := u.helm(append([]string{"template", "r"}, args...)...)
	if strings.TrimSpace(got) != strings.TrimSpace(want) {
		u.Errorf("%q gives\n%s\nand with Helm\n%s", args, got, want)
	}
}

func (u *user) refuses(reason flotillav1.Reason, text string, args ...string) string {
	u.Helper()
	_, err := u.template(args...)
	if err == nil || !problem.Is(err, reason) || !strings.Contains(err.Error(), text) {
		u.Errorf("%q: got %v (%v), want %q (%v)", args, err, problem.ReasonOf(err), text, reason)
		return ""
	}
	u.Log(err)
	return err.Error()
}
