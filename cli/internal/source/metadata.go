package source

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/flotilla-sh/flotilla/internal/chart"
)

const metadataFile = "Chart.yaml"

// metadataOf reads an archive only as far as its Chart.yaml, which is usually
// first. The rest is for the renderer to judge.
func metadataOf(archive []byte) (*helmchart.Metadata, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, errors.New("this is not a gzipped archive: a chart is a directory, or a .tgz made from one")
	}
	stream := &io.LimitedReader{R: unzipped, N: chart.MaxUnpackedBytes}
	data, err := findMetadata(tar.NewReader(stream))
	if stream.N == 0 {
		return nil, tooLarge()
	}
	if err != nil {
		return nil, err
	}
	metadata := &helmchart.Metadata{}
	if err := yaml.Unmarshal(data, metadata); err != nil {
		return nil, fmt.Errorf("cannot load %s: %w", metadataFile, err)
	}
	metadata.APIVersion = cmp.Or(metadata.APIVersion, helmchart.APIVersionV1)
	if err := metadata.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", metadataFile, err)
	}
	return metadata, nil
}

func findMetadata(entries *tar.Reader) ([]byte, error) {
	for range chart.MaxFiles {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s file is missing: the archive must hold one folder, with the chart in it", metadataFile)
		}
		if err != nil {
			return nil, fmt.Errorf("damaged archive: %w", err)
		}
		if _, name, _ := strings.Cut(strings.ReplaceAll(header.Name, `\`, "/"), "/"); path.Clean(name) == metadataFile {
			data, err := io.ReadAll(entries)
			if err != nil {
				return nil, fmt.Errorf("damaged archive: %w", err)
			}
			return data, nil
		}
	}
	return nil, tooMany()
}

// archiveName is what `helm package` calls the chart's archive.
func archiveName(m *helmchart.Metadata) string { return m.Name + "-" + m.Version + ".tgz" }
