package plan

import (
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// addFormer gives each object what Input.Former has of it. A fault there stops
// nothing, as the new revision may be what corrects it.
func (p *planner) addFormer(objects map[manifest.ID]*modulev1.Object) {
	parsed, _ := manifest.Parse(p.Former, "the manifest")
	for _, o := range parsed {
		p.kinds.modernize(o)
		if former, err := p.encode(o); err == nil {
			if object := objects[manifest.IDOf(former.GetRef())]; object != nil {
				object.Former = former.GetContent()
			}
		}
	}
}

// modernize moves an object of an old manifest from the group "extensions" to the
// one in which the cluster now serves the same object.
func (k kinds) modernize(o *manifest.Object) {
	gvk := o.GroupVersionKind()
	if gvk.Group != "extensions" || k.check(o) == nil {
		return
	}
	switch gvk.Kind {
	case "Deployment", "DaemonSet", "ReplicaSet":
		o.SetAPIVersion("apps/v1")
	case "Ingress", "NetworkPolicy":
		o.SetAPIVersion("networking.k8s.io/v1")
	}
}
