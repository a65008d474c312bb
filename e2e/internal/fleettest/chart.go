package fleettest

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"
)

// Chart writes a chart named "sample" and returns its directory. Chart.yaml is
// added unless the files have one.
func Chart(t *testing.T, files Files) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "sample")
	Files{"Chart.yaml": "apiVersion: v2\nname: sample\nversion: 0.1.0\n"}.Write(t, dir)
	files.Write(t, dir)
	return dir
}

// ConfigMap returns a template for a ConfigMap whose key "value" holds a
// YAML scalar, or a template action that gives one.
func ConfigMap(name, value string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  value: " + value + "\n"
}

// Noise returns at least so many letters and digits, which hardly compress.
func Noise(size int) string {
	var noise strings.Builder
	for noise.Len() < size {
		noise.WriteString(rand.Text())
	}
	return noise.String()
}
