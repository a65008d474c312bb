package chart

import (
	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// crdKey has both, as an alias gives one file several paths, and two versions
// of a subchart give one path several files.
type crdKey struct {
	path string
	file *common.File
}

// crdFile is a parsed file of crds/: its objects, and the kinds that each defines.
type crdFile struct {
	objects []*modulev1.Object
	kinds   [][]*modulev1.Kind
}

func (b *Bundle) addCRDs(out *Output, c *helmchart.Chart, in Input) error {
	files := c.CRDObjects()
	for _, f := range files {
		out.CRDFiles = append(out.CRDFiles, File{Path: f.Filename, Data: f.File.Data})
	}
	if in.SkipCRDs {
		return nil
	}
	parsed, err := inParallel(files, func(f helmchart.CRD) (*crdFile, error) {
		return b.crds.get(crdKey{f.Filename, f.File}, func() (*crdFile, error) { return parseCRDs(f) })
	})
	if err != nil {
		return err
	}
	// Subcharts often bring the same CRD. The first stands, as an existing one does.
	seen := map[manifest.ID]bool{}
	for _, file := range parsed {
		for i, object := range file.objects {
			if id := manifest.IDOf(object.GetRef()); !seen[id] {
				seen[id] = true
				out.CRDs = append(out.CRDs, object)
				out.CRDKinds = append(out.CRDKinds, file.kinds[i]...)
			}
		}
	}
	return nil
}

func parseCRDs(f helmchart.CRD) (*crdFile, error) {
	objects, err := manifest.Parse(string(asUTF8(f.File.Data)), f.Filename)
	if err != nil {
		return nil, err
	}
	file := &crdFile{}
	for _, object := range objects {
		// A file made by `helm template` has "# Source:" comments of another chart.
		object.Source = string([]rune(f.Filename))
		encoded, err := object.Encode()
		if err != nil {
			return nil, problem.New(problem.Chart, "%w", err)
		}
		file.objects = append(file.objects, encoded)
		file.kinds = append(file.kinds, object.DefinedKinds())
	}
	return file, nil
}
