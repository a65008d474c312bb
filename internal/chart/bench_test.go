package chart_test

import (
	"cmp"
	"io/fs"
	"os"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
)

// BenchmarkRender renders a chart of 200 objects, or the one in the directory
// that BENCH_CHART names. "cold" is a chart's first render, "warm" any other.
func BenchmarkRender(b *testing.B) {
	dir := os.DirFS(cmp.Or(os.Getenv("BENCH_CHART"), "../../e2e/testdata/charts/services"))
	content := files{}
	check(b, fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(dir, path)
		content[path] = string(data)
		return err
	}))
	archive := charttest.Chart(b, content)
	in := install("")
	in.WithCRDAPIs, in.WantChartFiles = true, true
	in.KubeVersion = "1.37.0"

	for _, name := range []string{"cold", "warm"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			run := func(bundle *chart.Bundle) {
				_, err := bundle.Render(b.Context(), in, nil)
				check(b, err)
			}
			bundle, err := chart.Load(archive)
			check(b, err)
			run(bundle)
			for b.Loop() {
				if name == "cold" {
					bundle, err = chart.Load(archive)
					check(b, err)
				}
				run(bundle)
			}
		})
	}
}
