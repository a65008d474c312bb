package view

import (
	"fmt"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type plan struct {
	Verb string `json:"verb"`
	releaseRef
	Revision int32          `json:"revision,omitempty"`
	Steps    []string       `json:"steps"`
	Objects  []objectResult `json:"objects"`
	Warnings []string       `json:"warnings,omitempty"`
}

func planOf(preview *flotillav1.PreviewReleaseResponse) plan {
	return plan{
		Verb:       present.Word(preview.GetVerb()),
		releaseRef: releaseRefOf(preview.GetRevision().GetRelease()),
		Revision:   preview.GetRevision().GetNumber(),
		Steps:      append([]string{}, preview.GetSteps()...),
		Objects:    each(preview.GetObjects(), resultOf),
		Warnings:   preview.GetWarnings(),
	}
}

// Plans prints the dry run of rollbacks or uninstalls. In JSON one plan is an
// object, and any other number an array.
func (p *Printer) Plans(previews ...*flotillav1.PreviewReleaseResponse) error {
	plans := each(previews, planOf)
	var data any = plans
	if len(plans) == 1 {
		data = plans[0]
	}
	return p.print(data, func(w *page) {
		for _, preview := range previews {
			w.line("%s", PlanText(preview))
		}
	})
}

// PlanText says in lines what a dry run found.
func PlanText(preview *flotillav1.PreviewReleaseResponse) string {
	var w page
	plan := planOf(preview)
	subject := fmt.Sprintf("Dry run: the %s of release %q on cluster %s", plan.Verb, plan.Name, plan.Cluster)
	if len(plan.Steps) == 0 {
		return present.Clean(subject + " would do nothing in the cluster.")
	}
	w.line("%s would do this, and nothing was changed.\nSTEPS:", subject)
	for _, step := range plan.Steps {
		w.line("  %s", step)
	}
	w.objects(preview.GetObjects(), 0)
	return strings.TrimSuffix(w.String(), "\n")
}
