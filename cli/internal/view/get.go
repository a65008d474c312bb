package view

import (
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// Stored is a revision with its content.
type Stored = *flotillav1.GetReleaseContentResponse

// part names the revision that a part of the content is from.
type part struct {
	releaseRef
	Revision int32 `json:"revision"`
}

func partOf(s Stored) part {
	return part{releaseRefOf(s.GetRevision().GetRelease()), s.GetRevision().GetNumber()}
}

// documents prints text verbatim. Being YAML, it serves that format too.
func (p *Printer) documents(data any, text string) error {
	if p.Format == JSON {
		return p.print(data, nil)
	}
	_, err := fmt.Fprint(p.Out, p.verbatim(text))
	return err
}

// Manifest prints what "helm get manifest" does.
func (p *Printer) Manifest(s Stored) error {
	return p.documents(struct {
		part
		Manifest string `json:"manifest"`
	}{partOf(s), s.GetContent().GetManifest()}, s.GetContent().GetManifest()+"\n")
}

// Hooks prints what "helm get hooks" does.
func (p *Printer) Hooks(s Stored) error {
	r, err := p.release(s.GetRevision(), s.GetContent())
	if err != nil {
		return err
	}
	return p.documents(struct {
		part
		Hooks []*helmrelease.Hook `json:"hooks"`
	}{partOf(s), r.Hooks}, hooksText(s.GetContent().GetHooks()))
}

// Notes prints what "helm get notes" does.
func (p *Printer) Notes(s Stored) error {
	notes := s.GetContent().GetNotes()
	return p.print(struct {
		part
		Notes string `json:"notes"`
	}{partOf(s), notes}, func(w *page) {
		if notes != "" {
			w.line("NOTES:\n%s", notes)
		}
	})
}

// Values prints what "helm get values" does. As the output is fed back in as a
// values file, it has no key for the cluster.
func (p *Printer) Values(s Stored, computed bool) error {
	heading := "USER-SUPPLIED VALUES:"
	shown, err := values.Decode(s.GetContent().GetValues())
	if shown = orNull(shown); computed {
		heading = "COMPUTED VALUES:"
		shown, err = chart.ComputedValues(s.GetContent())
	}
	if err != nil {
		return err
	}
	return p.print(shown, func(w *page) {
		w.line("%s", heading)
		p.yaml(w, shown)
	})
}

type metadata struct {
	Name         string                  `json:"name"`
	Chart        string                  `json:"chart"`
	Version      string                  `json:"version"`
	AppVersion   string                  `json:"appVersion"`
	Annotations  labels.Set              `json:"annotations,omitempty"`
	Labels       labels.Set              `json:"labels,omitempty"`
	Dependencies []*helmchart.Dependency `json:"dependencies,omitempty"`
	Namespace    string                  `json:"namespace"`
	Revision     int                     `json:"revision"`
	Status       string                  `json:"status"`
	DeployedAt   string                  `json:"deployedAt"`
	ApplyMethod  string                  `json:"applyMethod"`
	Cluster      string                  `json:"cluster"`
}

// Metadata prints what "helm get metadata" does.
func (p *Printer) Metadata(s Stored) error {
	r, err := p.release(s.GetRevision(), s.GetContent())
	if err != nil {
		return err
	}
	c := r.Chart.Metadata
	m := metadata{
		Name: r.Name, Chart: c.Name, Version: c.Version, AppVersion: c.AppVersion,
		Annotations: c.Annotations, Labels: helmrecord.Labels(s.GetRevision()), Dependencies: c.Dependencies,
		Namespace: r.Namespace, Revision: r.Version, Status: r.Info.Status.String(),
		DeployedAt: r.Info.LastDeployed.Format(time.RFC3339), ApplyMethod: r.ApplyMethod, Cluster: r.Cluster,
	}
	return p.print(m, func(w *page) {
		dependencies := each(m.Dependencies, func(d *helmchart.Dependency) string { return d.Name })
		slices.Sort(dependencies)
		w.line("NAME: %s\nCHART: %s\nVERSION: %s\nAPP_VERSION: %s", m.Name, m.Chart, m.Version, m.AppVersion)
		w.line("ANNOTATIONS: %s\nLABELS: %s\nDEPENDENCIES: %s", m.Annotations, m.Labels, strings.Join(dependencies, ","))
		w.line("NAMESPACE: %s\nREVISION: %d\nSTATUS: %s\nDEPLOYED_AT: %s", m.Namespace, m.Revision, m.Status, m.DeployedAt)
		w.line("APPLY_METHOD: server-side apply\nCLUSTER: %s", m.Cluster)
	})
}

// Formatted prints what "helm get all --template" does.
func (p *Printer) Formatted(s Stored, format string) error {
	r, err := p.release(s.GetRevision(), s.GetContent())
	if err != nil {
		return err
	}
	return p.execute(format, struct{ Release *release }{r})
}

// execute prints the output of the user's template, which JSON holds as a string.
func (p *Printer) execute(format string, data any) error {
	parsed, err := template.New("--template").Parse(format)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := parsed.Execute(&text, data); err != nil {
		return err
	}
	return p.documents(text.String(), text.String())
}
