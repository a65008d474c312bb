package local

import (
	"context"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// admitted returns work that is done as the command's caller, and only if the
// command is in scope. A refusal touches nothing, not even the journal, which
// may be another agent's.
func (m *Module) admitted(run work) work {
	return func(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
		acting, refusal := m.scope.Command(ctx, cmd)
		if refusal == nil {
			return run(acting, cmd, events)
		}
		if parallel.Interrupted(refusal) {
			return nil, refusal
		}
		// The scope may have been narrowed since an earlier attempt.
		journal, err := m.journals.Read(ctx, cmd.GetRelease())
		if parallel.Interrupted(err) {
			return nil, err
		}
		result := refused(cmd, refusal)
		if journal.GetCommandId() == cmd.GetId() && (journal.GetProgress().GetWriting() || journal.GetResult().GetWrote()) {
			result.Wrote, result.Inventory = true, doubtful(cmd)
		}
		return result, nil
	}
}

func refused(cmd *modulev1.Command, refusal error) *modulev1.Result {
	return &modulev1.Result{Problem: problem.ToProto(refusal), Inventory: cmd.GetInventory()}
}

// doubtful returns the inventory after a command of which any part may be done.
func doubtful(cmd *modulev1.Command) *modulev1.Inventory {
	items, positions := slices.Clone(cmd.GetInventory().GetItems()), map[manifest.ID]int{}
	for i, item := range items {
		positions[manifest.IDOf(item.GetRef())] = i
	}
	for _, step := range cmd.GetPlan().GetSteps() {
		for _, object := range step.GetApply().GetObjects() {
			item := &modulev1.Item{Ref: object.GetRef(), Version: object.GetVersion(), Tentative: true}
			if i, known := positions[manifest.IDOf(item.GetRef())]; known {
				item.Tentative, items[i] = items[i].GetTentative(), item
			} else if item.GetRef().GetName() != "" {
				items = append(items, item)
			}
		}
	}
	return &modulev1.Inventory{Items: items}
}
