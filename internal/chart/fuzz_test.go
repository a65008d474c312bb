package chart

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// FuzzLoad varies the tar stream, as a changed .tgz would only fail its checksum.
func FuzzLoad(f *testing.F) {
	nested := charttest.Chart(f, charttest.Files{"values.yaml": "a: &a [1]\nb: *a"})
	seed, err := gzip.NewReader(bytes.NewReader(charttest.Chart(f, charttest.Files{
		"charts/a.tgz": string(nested), "charts/b/Chart.yaml": charttest.Metadata("b"), "templates/a.yaml": "\xff\xfea\x00",
	})))
	if err != nil {
		f.Fatal(err)
	}
	stream, _ := io.ReadAll(seed)
	f.Add(stream)

	f.Fuzz(func(t *testing.T, stream []byte) {
		var data bytes.Buffer
		zipped, _ := gzip.NewWriterLevel(&data, gzip.NoCompression)
		_, _ = zipped.Write(stream)
		_ = zipped.Close()
		bundle, err := Load(data.Bytes())
		if err == nil {
			private(bundle.root)
		} else if !problem.Is(err, problem.Chart) && !problem.Is(err, problem.Limit) {
			t.Errorf("an error without a reason: %v", err)
		}
	})
}

func FuzzNameInChart(f *testing.F) {
	for _, seed := range []string{"a/b", `a\b\c`, "a/b/../../c", "a//b", "a/c:/b", "./a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		name, err := nameInChart(entry)
		if err == nil && utf8.ValidString(name) && (!fs.ValidPath(name) || strings.Contains(name, `\`)) {
			t.Errorf("%q became %q", entry, name)
		}
	})
}

// FuzzAssemble holds our sorting, piece by piece, to Helm's of whole files.
func FuzzAssemble(f *testing.F) {
	const hook = "kind: Job\nmetadata:\n  name: a\n  annotations:\n    helm.sh/hook: test\n"
	f.Add("kind: B\n---\nkind: Secret\n--- # c\nkind: A\n", hook+"---"+hook)
	f.Add(" \n ---kind: Pod\r\n---\r\n------\n", "a: |\n  ---\n---\n\n---\n# d")
	f.Add("kind: [\n", "kind: A\n...\n---\t\nkind: A")

	f.Fuzz(func(t *testing.T, a, b string) {
		files := map[string]string{"c/templates/a": a, "c/templates/b": b}
		// One file's documents are remembered from an earlier render, under another name.
		var bundle Bundle
		_, _, _ = bundle.assemble(map[string]string{"c/templates/earlier": a}, false)
		manifest, hooks, err := bundle.assemble(files, false)
		wantHooks, documents, wantErr := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got the error %v, want %v", err, wantErr)
		}
		if err != nil {
			return
		}
		var got, want strings.Builder
		got.WriteString(manifest)
		for _, hook := range hooks {
			fmt.Fprintln(&got, hook)
		}
		for _, document := range documents {
			fmt.Fprintf(&want, "---\n# Source: %s\n%s\n", document.Name, document.Content)
		}
		for _, hook := range wantHooks {
			fmt.Fprintln(&want, hookOf(hook))
		}
		if got.String() != want.String() {
			t.Errorf("got %q, want %q", &got, &want)
		}
	})
}
