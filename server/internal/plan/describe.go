package plan

import (
	"fmt"
	"strings"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Describe returns a line for each step of a plan. Commas separate what happens
// in parallel, and "then" what happens in turn.
func Describe(plan *modulev1.Plan) []string {
	var lines []string
	for _, step := range plan.GetSteps() {
		line := step.GetName()
		if detail := detailOf(step); detail != "" {
			line += ": " + detail
		}
		lines = append(lines, line)
	}
	return lines
}

func detailOf(step *modulev1.Step) string {
	var turns []string
	switch work := step.GetWork().(type) {
	case *modulev1.Step_Crds:
		return fmt.Sprintf("create %d, compare %d", len(work.Crds.GetCreate()), len(work.Crds.GetCompare()))
	case *modulev1.Step_Apply:
		return names(work.Apply.GetObjects(), (*modulev1.Object).GetRef)
	case *modulev1.Step_Restart:
		return names(work.Restart.GetWorkloads(), func(ref *flotillav1.ObjectRef) *flotillav1.ObjectRef { return ref })
	case *modulev1.Step_Hooks:
		for _, h := range work.Hooks.GetHooks() {
			turns = append(turns, names(h.GetObjects(), (*modulev1.Object).GetRef))
		}
	case *modulev1.Step_Prune:
		for _, tier := range work.Prune.GetTiers() {
			turns = append(turns, names(tier.GetItems(), (*modulev1.Item).GetRef))
		}
	}
	return strings.Join(turns, " then ")
}

func names[T any](things []T, refOf func(T) *flotillav1.ObjectRef) string {
	names := make([]string, len(things))
	for i, thing := range things {
		names[i] = manifest.IDOf(refOf(thing)).String()
	}
	return strings.Join(names, ", ")
}
