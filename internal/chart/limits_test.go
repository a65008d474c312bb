package chart_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/chart/charttest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestLimitOfTheArchive(t *testing.T) {
	_, err := chart.Load(make([]byte, chart.MaxArchiveBytes+1))
	wantProblem(t, err, problem.Limit, "archive", "100 MiB")
}

func TestNestedArchivesShareTheLimits(t *testing.T) {
	twice := func(half files) error {
		packed := string(charttest.Chart(t, half))
		_, err := chart.Load(charttest.Chart(t, files{"charts/a.tgz": packed, "charts/b.tgz": packed}))
		return err
	}
	wantProblem(t, twice(files{"zeros": string(make([]byte, chart.MaxUnpackedBytes/2))}), problem.Limit, "unpacked size", "128 MiB")

	many := files{}
	for i := range chart.MaxFiles / 2 {
		many[fmt.Sprint(i)] = ""
	}
	wantProblem(t, twice(many), problem.Limit, "20000 files")
}

func TestLimitOfNesting(t *testing.T) {
	for name, wrap := range map[string]func(files) files{
		"archives": func(inner files) files {
			return files{"Chart.yaml": inner["Chart.yaml"], "charts/sub.tgz": string(charttest.Chart(t, inner))}
		},
		"folders": func(inner files) files {
			outer := files{"Chart.yaml": inner["Chart.yaml"]}
			for path, content := range inner {
				outer["charts/sub/"+path] = content
			}
			return outer
		},
	} {
		t.Run(name, func(t *testing.T) {
			content := files{"Chart.yaml": charttest.Metadata("sub")}
			for range chart.MaxNesting {
				content = wrap(content)
			}
			render(t, content, install(""))
			_, err := try(t, wrap(content), install(""))
			wantProblem(t, err, problem.Limit, "nesting", "10 levels")
		})
	}
}

func TestLimitOfAliases(t *testing.T) {
	metadata := charttest.Metadata("sample") + "dependencies:\n"
	for i := range 10 {
		metadata += fmt.Sprintf("- {name: sample, version: 0.1.0, alias: a%d}\n", i)
	}
	archive := charttest.Chart(t, nil)
	for range chart.MaxNesting {
		archive = charttest.Chart(t, files{"Chart.yaml": metadata, "charts/sample.tgz": string(archive)})
	}
	_, err := chart.Load(archive)
	wantProblem(t, err, problem.Limit, "5000 subcharts")
}

func TestEntriesStayInTheChartsFolder(t *testing.T) {
	for _, name := range []string{"../x", "/x", "sample/../x", "sample/a/../../x", "sample//x", `sample\..\x`, "sample/c:/x", "Chart.yaml"} {
		escaping := charttest.Archive(t, files{"sample/Chart.yaml": charttest.Metadata("sample"), name: ""})
		_, err := chart.Load(escaping)
		wantProblem(t, err, problem.Limit, fmt.Sprintf("%q", name), "outside the chart's folder")

		_, err = chart.Load(charttest.Chart(t, files{"charts/sub.tgz": string(escaping)}))
		wantProblem(t, err, problem.Limit, "charts/sub.tgz", "outside the chart's folder")
	}
}

func TestDamagedArchives(t *testing.T) {
	whole := charttest.Chart(t, files{"values.yaml": "a: b"})
	wrongSum := append([]byte{}, whole...)
	wrongSum[len(whole)-8]++
	for says, data := range map[string][]byte{
		"not a gzipped archive":      []byte("name: sample"),
		"damaged archive":            whole[:len(whole)/2],
		"checksum":                   wrongSum,
		"Chart.yaml file is missing": charttest.Archive(t, files{"sample/values.yaml": ""}),
	} {
		_, err := chart.Load(data)
		wantProblem(t, err, problem.Chart, says)
	}
}

func TestLimitOfValues(t *testing.T) {
	large := `{"a": "` + strings.Repeat("x", chart.MaxValuesBytes) + `"}`
	_, err := try(t, nil, install(large))
	wantProblem(t, err, problem.Limit, "values", "32 MiB")
	_, err = try(t, files{"values.yaml": large}, install(""))
	wantProblem(t, err, problem.Limit, "values.yaml", "32 MiB")
}

func TestLimitOfTheManifest(t *testing.T) {
	half := fmt.Sprintf(`#{{ repeat %d "x" }}`, chart.MaxManifestBytes/2)
	_, err := try(t, files{"templates/a.yaml": half, "templates/b.yaml": half}, install(""))
	wantProblem(t, err, problem.Limit, "manifest", "64 MiB")
}

func TestLimitOfRecursion(t *testing.T) {
	for _, call := range []string{"include", "template"} {
		_, err := try(t, printing(fmt.Sprintf(`{{ define "again" }}{{ %s "again" . }}{{ end }}{{ template "again" . }}`, call)), install(""))
		wantProblem(t, err, problem.Limit, "sample/templates/NOTES.txt:1", "recursion limit")
	}
}
