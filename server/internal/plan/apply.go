package plan

import (
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// planApply plans every verb that brings the cluster to a revision.
func (p *planner) planApply() error {
	parsed, err := p.readManifest()
	if err != nil {
		return err
	}
	for _, d := range parsed {
		p.kinds.add(d.defines)
	}
	if p.CRDs.Policy != flotillav1.CrdPolicy_CRD_POLICY_SKIP {
		p.kinds.add(p.CRDs.Kinds)
	}
	hooks, err := p.readHooks()
	if err != nil {
		return err
	}
	for _, h := range hooks {
		p.out.Hooks = append(p.out.Hooks, h.GetObjects()...)
	}
	objects, err := p.wanted(parsed)
	if err != nil {
		return err
	}
	crds, err := p.crdStep(objects, hooks)
	if err != nil {
		return err
	}
	unwanted := p.account(objects, hooks)

	p.add(checkStep(p.Verb != flotillav1.Verb_VERB_INSTALL))
	p.add(crds)
	rest := p.addNamespace(objects)
	p.add(p.hookStep("pre-"+eventOf(p.Verb), hooks))
	p.addTiers(rest)
	p.add(p.restartStep(objects))
	p.add(pruneStep(unwanted))
	if p.Run.GetWait() && len(objects) > 0 {
		wait := &modulev1.Wait{Jobs: p.Run.GetWaitForJobs(), SkipCustomResources: p.Run.GetWaitSkipsCustomResources()}
		p.add(&modulev1.Step{Name: "wait", Work: &modulev1.Step_Wait{Wait: wait}})
	}
	p.add(p.hookStep("post-"+eventOf(p.Verb), hooks))
	return nil
}

func checkStep(preflight bool) *modulev1.Step {
	return &modulev1.Step{Name: "check", Work: &modulev1.Step_Check{Check: &modulev1.Check{Preflight: preflight}}}
}

func (p *planner) addTiers(objects []*modulev1.Object) {
	for t, members := range applyTiers(objects) {
		p.add(applyStep("apply "+tier(t).String(), members))
	}
}

func pruneStep(items []*modulev1.Item) *modulev1.Step {
	if len(items) == 0 {
		return nil
	}
	return &modulev1.Step{Name: "prune", Work: &modulev1.Step_Prune{Prune: &modulev1.Prune{Tiers: deletionTiers(items)}}}
}

func applyStep(name string, objects []*modulev1.Object) *modulev1.Step {
	if len(objects) == 0 {
		return nil
	}
	return &modulev1.Step{Name: name, Work: &modulev1.Step_Apply{Apply: &modulev1.Apply{Objects: objects}}}
}

// addNamespace plans the creation of the release's namespace, if that was asked
// for, and returns the objects still to be planned. A chart that has that
// namespace among its objects gets its own.
func (p *planner) addNamespace(objects []*modulev1.Object) []*modulev1.Object {
	const name = "create namespace"
	if !p.CreateNamespace {
		return objects
	}
	own := manifest.ID{GroupKind: namespaceKind, Name: p.Release.GetNamespace()}
	i := slices.IndexFunc(objects, func(o *modulev1.Object) bool { return manifest.IDOf(o.GetRef()) == own })
	if i < 0 {
		p.add(&modulev1.Step{Name: name, Work: &modulev1.Step_CreateNamespace{CreateNamespace: &modulev1.CreateNamespace{}}})
		return objects
	}
	p.add(applyStep(name, objects[i:i+1]))
	return slices.Concat(objects[:i], objects[i+1:])
}

func (p *planner) restartStep(objects []*modulev1.Object) *modulev1.Step {
	if !p.RestartPods || p.Verb == flotillav1.Verb_VERB_INSTALL {
		return nil
	}
	restart := &modulev1.Restart{}
	for _, o := range objects {
		ref := o.GetRef()
		if ref.GetName() != "" && manifest.IDOf(ref).IsWorkload() {
			restart.Workloads = append(restart.Workloads, ref)
		}
	}
	if len(restart.GetWorkloads()) == 0 {
		return nil
	}
	return &modulev1.Step{Name: "restart", Work: &modulev1.Step_Restart{Restart: restart}}
}
