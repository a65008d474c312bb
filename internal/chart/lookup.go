package chart

import (
	"context"
	"encoding/json"
	"path"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Lookup answers the template function "lookup". A nil Lookup finds nothing.
type Lookup func(context.Context, *modulev1.LookupRequest) (*modulev1.LookupResult, error)

// find returns an answer as templates take it.
func (lookup Lookup) find(ctx context.Context, request *modulev1.LookupRequest) (map[string]any, error) {
	result, err := lookup(ctx, request)
	if err != nil || len(result.GetJson()) == 0 {
		return map[string]any{}, err
	}
	object, err := manifest.Decode(result.GetJson())
	if err != nil {
		return nil, err
	}
	return object.Object, nil
}

// afterCRDs answers as the cluster will once it has the chart's crds/. Helm
// installs those before it renders; here nothing is written until all is checked.
func (lookup Lookup) afterCRDs(out *Output, served []string) Lookup {
	return func(ctx context.Context, r *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
		api := path.Join(r.GetApiVersion(), r.GetKind())
		if !slices.Contains(served, api) && slices.ContainsFunc(out.CRDKinds, func(k *modulev1.Kind) bool {
			return path.Join(k.GetGroup(), k.GetVersion(), k.GetKind()) == api
		}) {
			return noneYet(r)
		}
		result, err := lookup(ctx, r)
		if err != nil || len(result.GetJson()) > 0 || api != "apiextensions.k8s.io/v1/CustomResourceDefinition" {
			return result, err
		}
		for _, crd := range out.CRDs {
			if id := manifest.IDOf(crd.GetRef()); id.IsCRD() && id.Name == r.GetName() {
				return &modulev1.LookupResult{Json: crd.GetContent().GetData()}, nil
			}
		}
		return result, nil
	}
}

func noneYet(r *modulev1.LookupRequest) (*modulev1.LookupResult, error) {
	if r.GetName() != "" {
		return &modulev1.LookupResult{}, nil
	}
	list, err := json.Marshal(map[string]any{
		"apiVersion": r.GetApiVersion(), "kind": r.GetKind() + "List", "metadata": struct{}{}, "items": []struct{}{},
	})
	return &modulev1.LookupResult{Json: list}, err
}
