package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Deployed is what a deployed revision should have in its cluster.
type Deployed struct {
	Objects []*modulev1.Object
	// Ignore has the policy's rules, and those for the fields that controllers fill in.
	Ignore []*flotillav1.IgnoreRule
	// Expiring has the Jobs that Kubernetes removes once they have finished.
	Expiring map[manifest.ID]bool
}

// Expect returns the objects of a revision that can drift. It uses only the
// input's release, content and capabilities.
func Expect(in Input, policy *flotillav1.DriftPolicy) (*Deployed, error) {
	// This reads fields that a memo does not keep.
	in.Memo = nil
	p := &planner{Input: in, kinds: kindsOf(in.Capabilities), out: &Output{}}
	parsed, err := p.readManifest()
	if err != nil {
		return nil, err
	}
	// Without a name, an object of the manifest can't be found again.
	parsed = slices.DeleteFunc(parsed, func(o *document) bool {
		_, ignored := objectdiff.Ignored(policy.GetIgnore(), o.Ref())
		return ignored || o.GetName() == ""
	})
	d := &Deployed{Ignore: slices.Clone(policy.GetIgnore()), Expiring: map[manifest.ID]bool{}}
	if d.Objects, err = p.wanted(parsed); err != nil {
		return nil, err
	}
	for _, o := range parsed {
		if rule := objectdiff.Injected(o.Object.Object); rule != nil {
			d.Ignore = append(d.Ignore, rule)
		}
		ttl, _, _ := unstructured.NestedFieldNoCopy(o.Object.Object, "spec", "ttlSecondsAfterFinished")
		if id := manifest.IDOf(o.Ref()); ttl != nil && id.GroupKind.String() == "Job.batch" {
			d.Expiring[id] = true
		}
	}
	return d, nil
}
