package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// CRDs is a chart's crds/ folder, and what to do with it.
type CRDs struct {
	Objects []*modulev1.Object
	// Kinds is what the objects define.
	Kinds  []*modulev1.Kind
	Policy flotillav1.CrdPolicy
}

func (p *planner) crdStep(objects []*modulev1.Object, hooks []hook) (*modulev1.Step, error) {
	if p.CRDs.Policy == flotillav1.CrdPolicy_CRD_POLICY_SKIP || len(p.CRDs.Objects) == 0 {
		return nil, nil
	}
	step := &modulev1.InstallCrds{Upgrade: p.CRDs.Policy == flotillav1.CrdPolicy_CRD_POLICY_UPGRADE}
	all := step.GetUpgrade() || p.Verb == flotillav1.Verb_VERB_INSTALL
	var lacking map[schema.GroupKind]bool
	if !all {
		lacking = p.lacking(objects, hooks)
	}
	seen := map[manifest.ID]bool{}
	for _, o := range p.CRDs.Objects {
		o, err := p.scoped(o)
		if err != nil {
			return nil, err
		}
		// Subcharts often carry the same CRD. As in Helm, the first stands.
		id := manifest.IDOf(o.GetRef())
		if seen[id] {
			continue
		}
		seen[id] = true
		needed, err := definesAny(o, lacking)
		if err != nil {
			return nil, err
		}
		if all || needed {
			step.Create = append(step.Create, o)
		} else {
			step.Compare = append(step.Compare, o)
		}
	}
	return &modulev1.Step{Name: "crds", Work: &modulev1.Step_Crds{Crds: step}}, nil
}

// lacking returns the kinds that the revision uses and the cluster does not have at all.
func (p *planner) lacking(objects []*modulev1.Object, hooks []hook) map[schema.GroupKind]bool {
	used := slices.Clone(objects)
	for _, h := range hooks {
		used = append(used, h.GetObjects()...)
	}
	cluster := kindsOf(p.Capabilities)
	lacking := map[schema.GroupKind]bool{}
	for _, o := range used {
		if gk := manifest.IDOf(o.GetRef()).GroupKind; cluster.served[gk] == nil {
			lacking[gk] = true
		}
	}
	return lacking
}

func definesAny(crd *modulev1.Object, kinds map[schema.GroupKind]bool) (bool, error) {
	for gk := range kinds {
		// A CRD is named after its group, which saves decoding most of them.
		if !strings.HasSuffix(crd.GetRef().GetName(), "."+gk.Group) {
			continue
		}
		decoded, err := manifest.Decode(crd.GetContent().GetData())
		if err != nil {
			return false, err
		}
		if defined := decoded.DefinedKinds(); len(defined) > 0 && defined[0].GetKind() == gk.Kind {
			return true, nil
		}
	}
	return false, nil
}

// scoped returns an object of crds/, which need not be a CRD, in its namespace.
func (p *planner) scoped(o *modulev1.Object) (*modulev1.Object, error) {
	if p.kinds.namespace(o.GetRef(), p.Release.GetNamespace()) == o.GetRef().GetNamespace() {
		return o, nil
	}
	decoded, err := manifest.Decode(o.GetContent().GetData())
	if err != nil {
		return nil, problem.New(problem.Chart, "%s: %w", o.GetSource(), err)
	}
	decoded.Source = o.GetSource()
	return p.encode(decoded)
}
