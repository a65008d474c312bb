// Package charttest builds chart archives for tests.
package charttest

import (
	"archive/tar"
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"
)

// Files is the content of files, by path.
type Files map[string]string

// Metadata returns the least Chart.yaml, to which more keys can be appended.
func Metadata(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 0.1.0\n" }

// ConfigMap returns a template for a ConfigMap whose key "value", on line 6,
// holds a YAML scalar or a template action that gives one.
func ConfigMap(name, value string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  value: " + value + "\n"
}

// Chart returns the archive of a chart. Unless the files have a Chart.yaml, its
// name is "sample".
func Chart(t testing.TB, files Files) []byte {
	t.Helper()
	entries := Files{"sample/Chart.yaml": Metadata("sample")}
	for name, content := range files {
		entries["sample/"+name] = content
	}
	return Archive(t, entries)
}

// Archive returns a .tgz that holds exactly the given entries.
func Archive(t testing.TB, entries Files) []byte {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		check(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(entries[name]))}))
		_, err := archive.Write([]byte(entries[name]))
		check(err)
	}
	check(archive.Close())
	check(zipped.Close())
	return data.Bytes()
}
