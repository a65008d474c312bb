package command

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// isolate keeps a test from the user's settings, and returns the Helm binary.
func isolate(t *testing.T) (helm string) {
	t.Helper()
	helm, err := testbed.Tool("helm")
	check(t, err)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "FLOTILLA_") || strings.HasPrefix(name, "HELM_") {
			t.Setenv(name, "")
			check(t, os.Unsetenv(name))
		}
	}
	home := t.TempDir()
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "HELM_CACHE_HOME", "KUBECONFIG"} {
		t.Setenv(name, filepath.Join(home, name))
	}
	return helm
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type result struct {
	stdout, stderr string
	status         int
}

func run(t *testing.T, args ...string) result {
	var stdout, stderr strings.Builder
	status := Run(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	return result{stdout.String(), stderr.String(), status}
}

// ok returns the standard output of a command that must succeed.
func ok(t *testing.T, args ...string) string {
	t.Helper()
	r := run(t, args...)
	if r.status != statusDone {
		t.Fatalf("%q: exit status %d\n%s", args, r.status, r.stderr)
	}
	return r.stdout
}

// refuses checks that a command fails with one message, which holds the text.
func refuses(t *testing.T, text string, args ...string) {
	t.Helper()
	r := run(t, args...)
	if r.status != statusFailed || r.stdout != "" || strings.Count(r.stderr, "Error: ") != 1 || !strings.Contains(r.stderr, text) {
		t.Errorf("%q: want status 1 and one error with %q, got %+v", args, text, r)
	}
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, &stderr)
	}
	return string(out)
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}
