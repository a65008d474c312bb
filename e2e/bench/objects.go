package bench

import (
	"context"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/restmapper"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// floorWidth is how many ready-made requests are in flight.
const floorWidth = 16

// release is a release's place in a cluster.
type release struct{ namespace, name string }

func (r release) ref() *flotillav1.ReleaseRef {
	return &flotillav1.ReleaseRef{Namespace: r.namespace, Name: r.name}
}

// object is one of a release's, ready to be applied.
type object struct {
	// collection is the path of the list that has it.
	collection, name string
	body             []byte
}

func (o object) path() string { return path.Join(o.collection, o.name) }

func (o object) isCRD() bool { return strings.HasSuffix(o.collection, "/customresourcedefinitions") }

func (p *plane) mapper() (meta.RESTMapper, error) {
	groups, err := restmapper.GetAPIGroupResources(p.Client.Discovery())
	return restmapper.NewDiscoveryRESTMapper(groups), err
}

// prepare marks a manifest's objects as a release's, and finds where each goes.
func prepare(mapper meta.RESTMapper, r release, parsed []*manifest.Object) ([]object, error) {
	objects := make([]object, len(parsed))
	for i, o := range parsed {
		kind := o.GroupVersionKind()
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return nil, err
		}
		root := "/apis/" + o.GetAPIVersion()
		if kind.Group == "" {
			root = "/api/" + kind.Version
		}
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			if o.GetNamespace() == "" {
				o.SetNamespace(r.namespace)
			}
			root += "/namespaces/" + o.GetNamespace()
		}
		if err := o.Claim(r.ref()); err != nil {
			return nil, err
		}
		objects[i] = object{collection: root + "/" + mapping.Resource.Resource, name: o.GetName()}
		if objects[i].body, err = o.MarshalJSON(); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func each(ctx context.Context, objects []object, do func(context.Context, object) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(floorWidth)
	for _, o := range objects {
		group.Go(func() error { return do(ctx, o) })
	}
	return group.Wait()
}
