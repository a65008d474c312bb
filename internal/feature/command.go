package feature

import (
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Adjust changes a command so that any executor, of any version, does without
// the features that are off.
func (g *Gates) Adjust(cmd *modulev1.Command) {
	steps := cmd.GetPlan().GetSteps()
	if !g.Enabled(Preflight) {
		for _, step := range steps {
			if check := step.GetCheck(); check != nil {
				check.Preflight = false
			}
		}
	}
	if g.Enabled(SkipUnchanged) {
		return
	}
	applied := map[manifest.ID]bool{}
	for _, step := range steps {
		for _, object := range step.GetApply().GetObjects() {
			applied[manifest.IDOf(object.GetRef())] = true
		}
	}
	// An object of which nothing was observed is always written.
	for _, item := range cmd.GetInventory().GetItems() {
		if applied[manifest.IDOf(item.GetRef())] {
			item.Observed = ""
		}
	}
}
