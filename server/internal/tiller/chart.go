package tiller

import "cmp"

// The fields of hapi.chart.Chart. Its subcharts are left out, as later Helms' records have none.
const chartMetadata, chartTemplates, chartValues, chartFiles = 1, 2, 4, 5

// metadata is a Chart.yaml, in the JSON of later Helms' records.
type metadata struct {
	Name        string            `json:"name"`
	Home        string            `json:"home,omitempty"`
	Sources     []string          `json:"sources,omitempty"`
	Version     string            `json:"version"`
	Description string            `json:"description,omitempty"`
	Keywords    []string          `json:"keywords,omitempty"`
	Maintainers []maintainer      `json:"maintainers,omitempty"`
	Icon        string            `json:"icon,omitempty"`
	APIVersion  string            `json:"apiVersion"`
	Condition   string            `json:"condition,omitempty"`
	Tags        string            `json:"tags,omitempty"`
	AppVersion  string            `json:"appVersion,omitempty"`
	Deprecated  bool              `json:"deprecated,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	KubeVersion string            `json:"kubeVersion,omitempty"`
}

type maintainer struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	URL   string `json:"url,omitempty"`
}

// metadataOf reads a hapi.chart.Metadata.
func metadataOf(m message) metadata {
	out := metadata{
		Name: m.text(1), Home: m.text(2), Sources: m.texts(3), Version: m.text(4), Description: m.text(5), Keywords: m.texts(6),
		Icon: m.text(9), APIVersion: cmp.Or(m.text(10), "v1"), Condition: m.text(11), Tags: m.text(12), AppVersion: m.text(13),
		Deprecated: m.integer(14) != 0, Annotations: map[string]string{}, KubeVersion: m.text(17),
	}
	for _, person := range m.children(7) {
		out.Maintainers = append(out.Maintainers, maintainer{Name: person.text(1), Email: person.text(2), URL: person.text(3)})
	}
	for _, pair := range m.children(16) {
		out.Annotations[pair.text(1)] = pair.text(2)
	}
	return out
}

// files is RevisionContent.chart_files.
type files struct {
	Templates []file `json:"templates"`
	Files     []file `json:"files"`
}

type file struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

func filesOf(chart message) files {
	// A template and a google.protobuf.Any are both a name and then data.
	read := func(messages []message) (all []file) {
		for _, m := range messages {
			all = append(all, file{Name: m.text(1), Data: m.bytes(2)})
		}
		return all
	}
	return files{Templates: read(chart.children(chartTemplates)), Files: read(chart.children(chartFiles))}
}
