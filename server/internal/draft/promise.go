package draft

import (
	"path"
	"slices"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/runtime/schema"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Promise is what a release will have made in its cluster by the time that
// those which depend on it begin. They are planned as if it were there.
type Promise struct {
	Kinds      []*modulev1.Kind
	Namespaces []string
}

// With returns both promises as one.
func (p Promise) With(other Promise) Promise {
	return Promise{Kinds: slices.Concat(p.Kinds, other.Kinds), Namespaces: slices.Concat(p.Namespaces, other.Namespaces)}
}

// promiseOf returns the kinds and the namespaces that a command leaves behind.
func promiseOf(cmd *modulev1.Command) (Promise, error) {
	var p Promise
	for _, step := range cmd.GetPlan().GetSteps() {
		if step.GetCreateNamespace() != nil {
			p.Namespaces = append(p.Namespaces, cmd.GetRelease().GetNamespace())
		}
		for _, o := range slices.Concat(step.GetCrds().GetCreate(), step.GetApply().GetObjects()) {
			switch id := manifest.IDOf(o.GetRef()); {
			case id.GroupKind == schema.GroupKind{Kind: "Namespace"}:
				p.Namespaces = append(p.Namespaces, id.Name)
			case id.IsCRD():
				crd, err := manifest.Decode(o.GetContent().GetData())
				if err != nil {
					return Promise{}, err
				}
				p.Kinds = append(p.Kinds, crd.DefinedKinds()...)
			}
		}
	}
	return p, nil
}

// capabilities returns what the cluster serves, and will once the promise is kept.
func (d *Draft) capabilities() *modulev1.Capabilities {
	served := d.situation.Inspection.GetCapabilities()
	if len(d.promised.Kinds) == 0 {
		return served
	}
	served = proto.CloneOf(served)
	served.Digest = ""
	served.Kinds = append(served.Kinds, d.promised.Kinds...)
	for _, kind := range d.promised.Kinds {
		groupVersion := path.Join(kind.GetGroup(), kind.GetVersion())
		for _, api := range []string{groupVersion, groupVersion + "/" + kind.GetKind()} {
			if !slices.Contains(served.GetApiVersions(), api) {
				served.ApiVersions = append(served.ApiVersions, api)
			}
		}
	}
	return served
}

// comparison returns the options of a dry run that takes the promise into account.
func (d *Draft) comparison() *modulev1.Compare {
	compare := &modulev1.Compare{PromisedNamespaces: d.promised.Namespaces}
	for _, kind := range d.promised.Kinds {
		compare.PromisedKinds = append(compare.PromisedKinds, schema.GroupKind{Group: kind.GetGroup(), Kind: kind.GetKind()}.String())
	}
	return compare
}
