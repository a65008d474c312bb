package chart

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Bundle is a loaded chart with its subcharts. Rendering never changes it.
type Bundle struct {
	root *helmchart.Chart
	size int64

	schemas     memo[string, *schema]
	crds        memo[crdKey, *crdFile]
	sorter      sorter
	recordFiles func() ([]byte, error)
}

// Load reads a chart's archive. Errors have the reason problem.Limit or problem.Chart.
func Load(data []byte) (*Bundle, error) {
	if len(data) > MaxArchiveBytes {
		return nil, tooLarge("the chart's archive", MaxArchiveBytes)
	}
	var u unpacker
	// The whole tree is within the limits before any of it is parsed.
	tree, err := u.archiveTree(data, 0)
	if err != nil {
		return nil, loadError(err)
	}
	root, err := tree.parse()
	if err != nil {
		return nil, loadError(err)
	}
	if v := root.Metadata.APIVersion; v != helmchart.APIVersionV1 && v != helmchart.APIVersionV2 {
		return nil, problem.New(problem.Chart, "chart %s has the unsupported apiVersion %q: use v2", root.Name(), v)
	}
	if countSubcharts(root) > MaxSubcharts {
		return nil, problem.New(problem.Limit, "the chart is over the limit of %d subcharts, aliases included", MaxSubcharts)
	}
	b := &Bundle{root: root, size: u.unpacked}
	b.recordFiles = sync.OnceValues(b.encodeFiles)
	return b, nil
}

// Size returns the chart's unpacked size in bytes.
func (b *Bundle) Size() int64 { return b.size }

// ChartFiles returns RevisionContent.chart_files, which must not be changed.
func (b *Bundle) ChartFiles() ([]byte, error) { return b.recordFiles() }

func loadError(err error) error {
	if problem.Is(err, problem.Limit) {
		return err
	}
	return problem.New(problem.Chart, "loading the chart: %w", err)
}

// tree is a chart's own files, and those of each entry of its charts/ folder.
type tree struct {
	files     []*archive.BufferedFile
	subcharts map[string]*tree
}

func (u *unpacker) archiveTree(data []byte, depth int) (*tree, error) {
	files, err := u.unpack(data)
	if err != nil {
		return nil, err
	}
	return u.folderTree(files, depth)
}

func (u *unpacker) folderTree(files []*archive.BufferedFile, depth int) (*tree, error) {
	if depth > MaxNesting {
		return nil, problem.New(problem.Limit, "the nesting of subcharts is over the limit of %d levels", MaxNesting)
	}
	t := &tree{subcharts: map[string]*tree{}}
	archives := map[string][]byte{}
	folders := map[string][]*archive.BufferedFile{}
	for _, file := range files {
		below, isBelow := strings.CutPrefix(file.Name, "charts/")
		entry, rest, _ := strings.Cut(below, "/")
		switch {
		case file.Name == "values.yaml" && len(file.Data) > MaxValuesBytes:
			return nil, tooLarge("the size of values.yaml", MaxValuesBytes)
		case !isBelow || path.Ext(below) == ".prov":
			t.files = append(t.files, file)
		case strings.HasPrefix(entry, "_") || strings.HasPrefix(entry, "."):
		case rest != "":
			folders[entry] = append(folders[entry], &archive.BufferedFile{Name: rest, ModTime: file.ModTime, Data: file.Data})
		case path.Ext(entry) == ".tgz":
			archives[entry] = file.Data
		default:
			return nil, fmt.Errorf("%s is neither a chart's folder nor a .tgz archive", file.Name)
		}
	}
	var err error
	for entry, data := range archives {
		if t.subcharts[entry], err = u.archiveTree(data, depth+1); err != nil {
			return nil, fmt.Errorf("charts/%s: %w", entry, err)
		}
	}
	for entry, files := range folders {
		if t.subcharts[entry], err = u.folderTree(files, depth+1); err != nil {
			return nil, fmt.Errorf("charts/%s: %w", entry, err)
		}
	}
	return t, nil
}

func (t *tree) parse() (*helmchart.Chart, error) {
	for _, file := range t.files {
		if isSource(file.Name) {
			file.Data = asUTF8(file.Data)
		}
	}
	c, err := loader.LoadFiles(t.files)
	if err != nil {
		return nil, err
	}
	c.Raw = nil
	entries := slices.Sorted(maps.Keys(t.subcharts))
	subcharts, err := inParallel(entries, func(entry string) (*helmchart.Chart, error) {
		sub, err := t.subcharts[entry].parse()
		if err != nil {
			return nil, fmt.Errorf("charts/%s: %w", entry, err)
		}
		return sub, nil
	})
	c.AddDependency(subcharts...)
	return c, err
}

// private copies what a render changes: the tree of charts, which loses its
// disabled branches, and the lists that a template could sort in place. Files
// are only read, and Helm copies default values before it merges them.
func private(c *helmchart.Chart) *helmchart.Chart {
	own, metadata := *c, *c.Metadata
	own.Metadata = &metadata
	metadata.Keywords = slices.Clone(metadata.Keywords)
	metadata.Sources = slices.Clone(metadata.Sources)
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, shared := range metadata.Dependencies {
		dependency := *shared
		dependency.Tags = slices.Clone(dependency.Tags)
		metadata.Dependencies[i] = &dependency
	}
	own.SetDependencies()
	for _, sub := range c.Dependencies() {
		own.AddDependency(private(sub))
	}
	return &own
}

// encodeFiles returns RevisionContent.chart_files.
func (b *Bundle) encodeFiles() ([]byte, error) {
	c := b.root
	return json.Marshal(struct {
		Lock          *helmchart.Lock `json:"lock"`
		Templates     []*common.File  `json:"templates"`
		Schema        []byte          `json:"schema"`
		SchemaModTime time.Time       `json:"schemamodtime"`
		Files         []*common.File  `json:"files"`
		ModTime       time.Time       `json:"modtime,omitzero"`
	}{c.Lock, c.Templates, c.Schema, c.SchemaModTime, c.Files, c.ModTime})
}
