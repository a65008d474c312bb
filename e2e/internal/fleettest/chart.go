package fleettest

import (
	"os"
	"path/filepath"
	"testing"
)

// Files is the content of files, by path.
type Files map[string]string

// Chart writes a chart named "sample" and returns its directory. Chart.yaml is
// added unless the files have one.
func Chart(t *testing.T, files Files) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "sample")
	Files{"Chart.yaml": "apiVersion: v2\nname: sample\nversion: 0.1.0\n"}.Write(t, dir)
	files.Write(t, dir)
	return dir
}

// Write puts the files under a directory.
func (files Files) Write(t *testing.T, dir string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Check(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

// ConfigMap returns a template for a ConfigMap whose key "value" holds a
// YAML scalar, or a template action that gives one.
func ConfigMap(name, value string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  value: " + value + "\n"
}
