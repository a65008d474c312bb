package scope

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Lookup refuses a lookup by where it looks.
//
// A template can read whatever a values reference can, and only the server says
// which of the two is asking. So for_values changes nothing but the message.
func (s *Scope) Lookup(req *modulev1.LookupRequest, resource kube.Resource) error {
	namespace, what := req.GetNamespace(), "what the template looks up"
	if req.GetForValues() {
		what = "the values reference"
	}
	if !resource.Namespaced {
		return s.Namespace("", what)
	}
	if own := req.GetRelease().GetNamespace(); s.limits.GetNoCrossNamespaceRefs() && (namespace != own || own == "") {
		return denied("%s reaches beyond the namespace of %s, and the agent has --no-cross-namespace-refs: keep the object in %s", what, describe(req.GetRelease()), own)
	}
	return s.Namespace(namespace, what)
}

// Found refuses the one object that a lookup found, if it is out of scope.
func (s *Scope) Found(ctx context.Context, req *modulev1.LookupRequest, resource kube.Resource, data []byte) error {
	if s.selector == nil {
		return nil
	}
	var object unstructured.Unstructured
	if object.UnmarshalJSON(data) != nil {
		return problem.New(problem.Rejected, "the cluster's answer is not an object")
	}
	return s.judge(req.GetRelease()).visible(ctx, resource, &object)
}

// Sift takes from the list that a lookup found the objects that are out of scope.
func (s *Scope) Sift(ctx context.Context, req *modulev1.LookupRequest, resource kube.Resource, list *unstructured.UnstructuredList) error {
	judge, kept := s.judge(req.GetRelease()), list.Items[:0]
	for _, item := range list.Items {
		if err := judge.visible(ctx, resource, &item); err == nil {
			kept = append(kept, item)
		} else if !problem.Is(err, problem.PermissionDenied) {
			return err
		}
	}
	list.Items = kept
	return nil
}

func (j judge) visible(ctx context.Context, resource kube.Resource, object metav1.Object) error {
	id := manifest.ID{GroupKind: resource.GroupKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
	if err := cmp.Or(j.Namespace(id.Namespace, id.String()), j.bookkeeping(id)); err != nil {
		return err
	}
	return j.object(ctx, id, object)
}
