package installer

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// kind is a kind of object that the charts make, all at version v1.
type kind struct {
	group, name, resource string
	// anywhere is set if its objects aren't all in the release's namespace.
	anywhere bool
}

const rbac = "rbac.authorization.k8s.io"

// kinds are in the order of deletion.
func kinds() []kind {
	return []kind{
		{"apps", "Deployment", "deployments", false},
		{"apps", "DaemonSet", "daemonsets", false},
		{"policy", "PodDisruptionBudget", "poddisruptionbudgets", false},
		{"", "Service", "services", false},
		{rbac, "ClusterRoleBinding", "clusterrolebindings", true},
		{rbac, "ClusterRole", "clusterroles", true},
		{rbac, "RoleBinding", "rolebindings", true},
		{rbac, "Role", "roles", true},
		{"", "ServiceAccount", "serviceaccounts", false},
		{"", "Secret", "secrets", false},
		{"", "ConfigMap", "configmaps", false},
		{"", "PersistentVolumeClaim", "persistentvolumeclaims", false},
	}
}

func (k kind) at() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.group, Version: "v1", Resource: k.resource}
}

// part is a live object.
type part struct {
	kind kind
	meta metav1.ObjectMeta
}

func (p part) ref() *flotillav1.ObjectRef {
	return &flotillav1.ObjectRef{Group: p.kind.group, Kind: p.kind.name, Namespace: p.meta.Namespace, Name: p.meta.Name}
}

// parts returns the live objects that are the release's. Those of a call that
// died before its record are found by their label, where listing is allowed.
// What the settings name as the operator's own is left out.
func (i *Installation) parts(ctx context.Context, h history, s settings) (parts []part, err error) {
	recorded, err := i.objectsOf(h.content)
	if err != nil {
		return nil, err
	}
	for _, k := range kinds() {
		resource, namespace := i.metadata.Resource(k.at()), i.release.GetNamespace()
		if k.anywhere {
			namespace = metav1.NamespaceAll
		}
		list, err := resource.Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: i.selector()})
		if apierrors.IsForbidden(err) {
			list = &metav1.PartialObjectMetadataList{}
		} else if err != nil {
			return nil, failure(err, "listing %s", k.resource)
		}
		for _, object := range recorded {
			listed := func(o metav1.PartialObjectMetadata) bool {
				return o.Namespace == object.GetNamespace() && o.Name == object.GetName()
			}
			if object.GetKind() != k.name || slices.ContainsFunc(list.Items, listed) {
				continue
			}
			if live, err := resource.Namespace(object.GetNamespace()).Get(ctx, object.GetName(), metav1.GetOptions{}); err == nil {
				list.Items = append(list.Items, *live)
			} else if !apierrors.IsNotFound(err) {
				return nil, failure(err, "reading %s", manifest.IDOf(object.Ref()))
			}
		}
		for _, live := range list.Items {
			supplied := k.name == "ServiceAccount" && live.Name == s.ServiceAccount.Name || k.name == "Secret" && live.Name == s.Join.ExistingSecret
			if manifest.OwnedBy(&live, i.release) && !supplied {
				parts = append(parts, part{k, live.ObjectMeta})
			}
		}
	}
	return parts, nil
}

// unwanted returns the parts that the next revision no longer has.
func (i *Installation) unwanted(ctx context.Context, h history, next *draft) (items []*modulev1.Item, err error) {
	parts, err := i.parts(ctx, h, next.settings)
	for _, p := range parts {
		if !slices.ContainsFunc(next.objects, func(o *manifest.Object) bool { return manifest.IDOf(o.Ref()) == manifest.IDOf(p.ref()) }) {
			items = append(items, &modulev1.Item{Ref: p.ref(), Version: "v1", Tentative: true})
		}
	}
	return items, err
}

// selector matches the release's objects and its Pods.
func (i *Installation) selector() string {
	return "app.kubernetes.io/name=" + i.chart + ",app.kubernetes.io/instance=" + i.release.GetName()
}
