package fetch

import (
	"fmt"
	"strings"
	"testing"
)

func TestIndexLayouts(t *testing.T) {
	for name, index := range map[string]string{
		"Helm's":      "apiVersion: v1\nentries:\n  app:\n  - description: |\n      one\n\n      two\n    urls:\n    - a.tgz\n    version: 1.9\n# note\n  - urls:\n    - b.tgz\n    version: 1.10\n  app2:\n  - {urls: [c.tgz], version: 9.0.0}\n",
		"indented":    "apiVersion: v1\nentries:\n  app:\n    - {urls: [b.tgz], version: 1.10}\ngenerated: now\n",
		"four spaces": "apiVersion: v1\nentries:\n    app:\n    - {urls: [b.tgz], version: 1.10}\n",
		"anchors":     "apiVersion: v1\nentries:\n  a:\n  - {urls: &u [b.tgz]}\n  app:\n  - {urls: *u, version: 1.10}\n",
		"CRLF":        "\ufeffapiVersion: v1\r\nentries:\r\n  app:\r\n  - {urls: [b.tgz], version: 1.10}\r\n",
		"JSON":        `{"apiVersion": "v1", "entries": {"app": [{"urls": ["b.tgz"], "version": "1.10"}]}}`,
		"bad entries": "apiVersion: v1\nentries:\n  app:\n  -\n  - {version: 9.0.0}\n  - {urls: [a.tgz], version: latest}\n  - {urls: [b.tgz], version: 1.10}\n",
	} {
		if entry, err := findEntry([]byte(index), "app", ""); err != nil || entry.URLs[0] != "b.tgz" {
			t.Errorf("%s: got %v, %v", name, entry, err)
		}
	}
	for _, index := range []string{"", "<html>Sign in</html>", `{"error": "denied"}`} {
		if _, err := findEntry([]byte(index), "app", ""); err == nil || !strings.Contains(err.Error(), "not a chart repository's index") {
			t.Errorf("%q: got %v", index, err)
		}
	}
}

func FuzzFindEntry(f *testing.F) {
	f.Add("apiVersion: v1\nentries:\n  app:\n  - {urls: [a.tgz], version: 1.0.0}\n  b:\n", "^1")
	f.Add("\n  app:\n  ", "")
	f.Fuzz(func(t *testing.T, index, version string) {
		if entry, err := findEntry([]byte(index), "app", version); err == nil && len(entry.URLs) == 0 {
			t.Error("the entry cannot be downloaded")
		}
	})
}

// BenchmarkFindEntry compares reading one chart's section with parsing the whole index.
func BenchmarkFindEntry(b *testing.B) {
	var index strings.Builder
	index.WriteString("apiVersion: v1\nentries:\n")
	for chart := range 100 {
		fmt.Fprintf(&index, "  chart%d:\n", chart)
		for version := range 100 {
			fmt.Fprintf(&index, "  - description: %s\n    urls:\n    - a.tgz\n    version: 1.%d.0\n", strings.Repeat("word ", 100), version)
		}
	}
	for name, text := range map[string]string{"section": index.String(), "whole": strings.Replace(index.String(), "chart50:", `"chart50":`, 1)} {
		b.Run(name, func(b *testing.B) {
			for data := []byte(text); b.Loop(); {
				if _, err := findEntry(data, "chart50", ""); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
