package draft

import (
	"fmt"
	"slices"
	"strings"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// namedInRemains is how many things of a sort are named before the rest are counted.
const namedInRemains = 3

// Remains lists what going back to the earlier revision would not undo.
func (p *Proposal) Remains() []string {
	folder, createsNamespace := map[manifest.ID]bool{}, false
	for _, step := range p.command.GetPlan().GetSteps() {
		createsNamespace = createsNamespace || step.GetCreateNamespace() != nil
		for _, crd := range step.GetCrds().GetCreate() {
			folder[manifest.IDOf(crd.GetRef())] = true
		}
	}
	var hooks, staying, emptied []string
	for _, hook := range p.Group.GetHooks() {
		hooks = append(hooks, hook.GetKind()+" "+hook.GetName())
	}
	for _, object := range p.Group.GetObjects() {
		id, action := manifest.IDOf(object.GetRef()), object.GetAction()
		holdsData := id.IsCRD() || id.Group == "" && slices.Contains([]string{"Namespace", "PersistentVolumeClaim", "PersistentVolume"}, id.Kind)
		switch {
		case holdsData && (action == flotillav1.Action_ACTION_DELETED || action == flotillav1.Action_ACTION_RECREATED):
			emptied = append(emptied, id.String())
		case folder[id], createsNamespace && id.Kind == "Namespace" && id.Name == p.command.GetRelease().GetNamespace():
			staying = append(staying, id.String())
		}
	}
	return slices.Concat(remain("whatever these hooks did", hooks), remain("these stay as the rollout left them", staying), remain("the data that was in these is gone", emptied))
}

func remain(what string, things []string) []string {
	if more := len(things) - namedInRemains; more > 0 {
		things = append(things[:namedInRemains], fmt.Sprintf("and %d more", more))
	}
	if len(things) == 0 {
		return nil
	}
	return []string{what + ": " + strings.Join(things, ", ")}
}
