package fleettest

import (
	"errors"
	"io"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"
)

// Object is an object of a manifest, and what the cluster has under its name.
type Object struct {
	Declared *unstructured.Unstructured
	// Live is nil if the cluster has no such object.
	Live *unstructured.Unstructured
}

func (o Object) String() string { return o.Declared.GetKind() + "/" + o.Declared.GetName() }

// Objects reads each object of a manifest from the cluster. It shares no code
// with the product, so that it can judge it.
func (s *Scope) Objects(manifest string) []Object {
	s.t.Helper()
	groups, err := restmapper.GetAPIGroupResources(s.Client.Discovery())
	Check(s.t, err)
	mapper := restmapper.NewDiscoveryRESTMapper(groups)
	client, err := dynamic.NewForConfig(s.Config)
	Check(s.t, err)

	var objects []Object
	for _, declared := range s.parse(manifest) {
		kind := declared.GroupVersionKind()
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if meta.IsNoMatchError(err) {
			objects = append(objects, Object{Declared: declared})
			continue
		}
		Check(s.t, err)
		namespace := declared.GetNamespace()
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			namespace = ""
		} else if namespace == "" {
			namespace = s.Namespace
		}
		live, err := client.Resource(mapping.Resource).Namespace(namespace).Get(s.t.Context(), declared.GetName(), metav1.GetOptions{})
		if !apierrors.IsNotFound(err) {
			Check(s.t, err)
		}
		objects = append(objects, Object{Declared: declared, Live: live})
	}
	return objects
}

func (s *Scope) parse(manifest string) (objects []*unstructured.Unstructured) {
	s.t.Helper()
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		document := &unstructured.Unstructured{}
		err := decoder.Decode(&document.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		Check(s.t, err)
		if document.IsList() {
			list, err := document.ToList()
			Check(s.t, err)
			for i := range list.Items {
				objects = append(objects, &list.Items[i])
			}
		} else if len(document.Object) > 0 {
			objects = append(objects, document)
		}
	}
}
