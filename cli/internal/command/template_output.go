package command

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/chart"
)

// outputFlags say which of a chart's documents "template" gives, and where.
type outputFlags struct {
	showOnly               []string
	dir                    string
	underName              bool
	includeCRDs, skipTests bool
}

func (f *outputFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.showOnly, "show-only", "s", nil, "print only the templates that match, such as templates/*.yaml (repeatable)")
	flags.StringVar(&f.dir, "output-dir", "", "write a file for each template into this directory")
	flags.BoolVar(&f.underName, "release-name", false, "with --output-dir, write into a subdirectory named after the release")
	flags.BoolVar(&f.includeCRDs, "include-crds", false, "include the chart's crds/ folder")
	flags.BoolVar(&f.skipTests, "skip-tests", false, "leave out the chart's tests")
}

// documents is the output of "template", in the order in which it is printed.
type documents struct {
	crds, manifest, hooks []view.Document
}

func (f *outputFlags) documents(out *chart.Output, noHooks bool) documents {
	d := documents{manifest: view.Split(out.Content.GetManifest())}
	if f.includeCRDs {
		for _, file := range out.CRDFiles {
			d.crds = append(d.crds, view.Document{Path: file.Path, Content: string(file.Data)})
		}
	}
	if hooks := out.Content.GetHooks(); !noHooks {
		if f.skipTests {
			hooks = slices.DeleteFunc(hooks, view.IsTest)
		}
		d.hooks = view.HookDocuments(hooks)
	}
	return d
}

func (a *app) printTemplate(f *outputFlags, name string, d documents) error {
	text := strings.TrimSpace(view.Join(d.crds)+view.Join(d.manifest)) + "\n" + view.Join(d.hooks)
	if len(f.showOnly) > 0 {
		shown, err := matching(text, f.showOnly)
		if err != nil {
			return err
		}
		d, text = documents{manifest: shown}, view.Join(shown)
	}
	if f.dir == "" {
		return a.printer().Rendered(text)
	}
	var below string
	if f.underName {
		below = name
	}
	// Helm keeps CRDs out of the release's subdirectory.
	crds, err := writeDocuments(f.dir, "", d.crds)
	if err != nil {
		return err
	}
	others, err := writeDocuments(f.dir, below, slices.Concat(d.manifest, d.hooks))
	if err != nil {
		return err
	}
	return a.printer().Written(slices.Concat(crds, others))
}

// matching returns the documents whose path below the chart matches each
// pattern in turn. Helm's splitter decides how much white space they keep.
func matching(text string, patterns []string) ([]view.Document, error) {
	split := releaseutil.SplitManifests(text)
	var all []view.Document
	for i := range len(split) {
		first, content, _ := strings.Cut(split[fmt.Sprintf("manifest-%d", i)], "\n")
		if source, ok := strings.CutPrefix(first, "# Source: "); ok {
			all = append(all, view.Document{Path: source, Content: content})
		} else if len(all) > 0 {
			// A file of crds/ may hold several documents.
			all[len(all)-1].Content += "\n---\n" + first + "\n" + content
		}
	}
	var shown []view.Document
	for _, pattern := range patterns {
		before := len(shown)
		for _, document := range all {
			_, inChart, _ := strings.Cut(document.Path, "/")
			matches, err := path.Match(filepath.ToSlash(pattern), inChart)
			if err != nil {
				return nil, fmt.Errorf("--show-only %q: %w", pattern, err)
			}
			if matches {
				shown = append(shown, document)
			}
		}
		if len(shown) == before {
			return nil, fmt.Errorf("could not find template %s in chart: --show-only takes a path such as templates/service.yaml, of a template that gives output", pattern)
		}
	}
	return shown, nil
}

// writeDocuments replaces the file of each template, and returns each
// document's file. Paths come from the chart, and can't leave the directory.
func writeDocuments(dir, below string, documents []view.Document) ([]string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("--output-dir: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("--output-dir: %w", err)
	}
	defer root.Close()

	var written []string
	files := map[string][]byte{}
	for _, document := range documents {
		name := filepath.Join(below, filepath.FromSlash(document.Path))
		files[name] = append(files[name], document.String()...)
		written = append(written, dir+string(filepath.Separator)+name)
	}
	for name, data := range files {
		if err = root.MkdirAll(filepath.Dir(name), 0o755); err == nil {
			err = root.WriteFile(name, data, 0o666)
		}
		if err != nil {
			return nil, fmt.Errorf("--output-dir: %w", err)
		}
	}
	return written, nil
}
