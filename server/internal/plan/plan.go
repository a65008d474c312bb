// Package plan turns a rendered revision and an inventory into the steps of a
// command. It is a pure function of its input: it reads no cluster and no store.
package plan

import (
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Input is what a plan is made from.
type Input struct {
	// Verb chooses the steps.
	Verb    flotillav1.Verb
	Release *flotillav1.ReleaseRef
	Content *flotillav1.RevisionContent
	// Former is the manifest that is deployed, if Helm 2 deployed it.
	Former string
	// Inventory is what the release has before the plan runs.
	Inventory *modulev1.Inventory
	// Disturbed is what a superseded executor may have written. A sync puts back
	// or removes these objects, and touches no other.
	Disturbed    *modulev1.Inventory
	Capabilities *modulev1.Capabilities
	Run          *flotillav1.RunOptions

	CRDs            CRDs
	CreateNamespace bool
	RestartPods     bool
	Cascade         flotillav1.Cascade
	Tests           Tests

	Memo *Memo
}

// Output is a plan and the inventories that go with it.
type Output struct {
	Plan *modulev1.Plan
	// Before is the inventory that the command starts from.
	Before *modulev1.Inventory
	// Grown also has everything that the plan may write. It is stored before
	// the command is sent, so that nothing is orphaned however the command ends.
	Grown *modulev1.Inventory
	// Hooks has the objects of all of a new revision's hooks, due or not.
	Hooks    []*modulev1.Object
	Warnings []string
}

// Make returns the plan for an install, upgrade, rollback, sync, uninstall or
// test. A revision that can't be applied is refused with problem.Chart.
func Make(in Input) (*Output, error) {
	p := &planner{Input: in, kinds: kindsOf(in.Capabilities), out: &Output{Plan: &modulev1.Plan{}}}
	p.out.Before = p.kinds.rescope(Union(in.Inventory, Unknown(in.Disturbed)), in.Release.GetNamespace())
	p.out.Grown = p.out.Before

	var err error
	switch in.Verb {
	case flotillav1.Verb_VERB_UNINSTALL:
		err = p.planUninstall()
	case flotillav1.Verb_VERB_TEST:
		err = p.planTest()
	case flotillav1.Verb_VERB_SYNC:
		err = p.planSync()
	default:
		err = p.planApply()
	}
	if err != nil {
		return nil, err
	}
	return p.out, nil
}

type planner struct {
	Input
	kinds kinds
	out   *Output
}

func (p *planner) add(step *modulev1.Step) {
	if step != nil {
		p.out.Plan.Steps = append(p.out.Plan.Steps, step)
	}
}

func (p *planner) planUninstall() error {
	var hooks []hook
	if !p.Run.GetNoHooks() {
		var err error
		if hooks, err = p.readHooks(); err != nil {
			return err
		}
	}
	p.add(p.hookStep("pre-delete", hooks))
	if tiers := deletionTiers(p.out.Before.GetItems()); len(tiers) > 0 {
		prune := &modulev1.Prune{Tiers: tiers, Cascade: p.Cascade, Wait: p.Run.GetWait()}
		p.add(&modulev1.Step{Name: "delete", Work: &modulev1.Step_Prune{Prune: prune}})
	}
	p.add(p.hookStep("post-delete", hooks))
	return nil
}
