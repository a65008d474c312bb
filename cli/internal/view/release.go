package view

import (
	"encoding/json"
	"fmt"
	"time"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// release is Helm's own type, so that its JSON keys and the field names that
// templates use stay Helm's, with what only Flotilla knows.
type release struct {
	*helmrelease.Release
	Cluster   string `json:"cluster"`
	Operation string `json:"operation,omitempty"`
	// The rest is set by "status".
	Observed          time.Time      `json:"observed,omitzero"`
	UnobservedBecause string         `json:"unobserved_because,omitempty"`
	Unready           []objectHealth `json:"unready,omitempty"`
	Operations        []operation    `json:"operations,omitempty"`
	condition
}

// release converts a revision. Parts of the content may be missing.
func (p *Printer) release(revision *flotillav1.Revision, content *flotillav1.RevisionContent) (*release, error) {
	r := &helmrelease.Release{
		Name:        revision.GetRelease().GetName(),
		Namespace:   revision.GetRelease().GetNamespace(),
		Version:     int(revision.GetNumber()),
		Labels:      revision.GetLabels(),
		Manifest:    content.GetManifest(),
		Hooks:       each(content.GetHooks(), hookOf),
		ApplyMethod: string(helmrelease.ApplyMethodServerSideApply),
		Info: &helmrelease.Info{
			FirstDeployed:    p.time(revision.GetFirstDeployed()),
			LastDeployed:     p.time(revision.GetLastDeployed()),
			Deleted:          p.time(revision.GetDeleted()),
			Description:      revision.GetDescription(),
			Status:           common.Status(helmrecord.StatusName(revision.GetStatus())),
			RollbackRevision: int(revision.GetRollbackRevision()),
			Notes:            content.GetNotes(),
		},
	}
	for _, run := range revision.GetHookRuns() {
		if i := int(run.GetIndex()); i >= 0 && i < len(r.Hooks) {
			if len(r.Hooks[i].DeletePolicies) == 0 {
				// Helm spells out the default once a hook has run.
				r.Hooks[i].DeletePolicies = []helmrelease.HookDeletePolicy{helmrelease.HookBeforeHookCreation}
			}
			r.Hooks[i].LastRun = helmrelease.HookExecution{
				StartedAt:   p.time(run.GetStarted()),
				CompletedAt: p.time(run.GetCompleted()),
				Phase:       helmrelease.HookPhase(helmrecord.PhaseName(run.GetPhase())),
			}
		}
	}
	var err error
	if r.Config, err = values.Decode(content.GetValues()); err != nil {
		return nil, err
	}
	if r.Chart, err = chartOf(content); err != nil {
		return nil, err
	}
	return &release{Release: r, Cluster: revision.GetRelease().GetCluster(), Operation: revision.GetOperationId()}, nil
}

func chartOf(content *flotillav1.RevisionContent) (*helmchart.Chart, error) {
	c := &helmchart.Chart{Metadata: &helmchart.Metadata{}}
	for _, part := range []struct {
		data []byte
		into any
	}{
		{content.GetChartFiles(), c},
		{content.GetChartMetadata(), &c.Metadata},
		{content.GetChartValues(), &c.Values},
	} {
		if len(part.data) == 0 {
			continue
		}
		if err := json.Unmarshal(part.data, part.into); err != nil {
			return nil, fmt.Errorf("decoding the revision's chart: %w", err)
		}
	}
	return c, nil
}

func hookOf(h *flotillav1.Hook) *helmrelease.Hook {
	return &helmrelease.Hook{
		Name:              h.GetName(),
		Kind:              h.GetKind(),
		Path:              h.GetPath(),
		Manifest:          h.GetManifest(),
		Weight:            int(h.GetWeight()),
		Events:            named[helmrelease.HookEvent](h.GetEvents()),
		DeletePolicies:    named[helmrelease.HookDeletePolicy](h.GetDeletePolicies()),
		OutputLogPolicies: named[helmrelease.HookOutputLogPolicy](h.GetOutputLogPolicies()),
	}
}

func named[Name ~string](names []string) []Name {
	return each(names, func(name string) Name { return Name(name) })
}
