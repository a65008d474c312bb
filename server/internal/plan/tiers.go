package plan

import (
	"bytes"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// tier is a set of kinds that may be written at the same time. A kind is in a
// later tier only if Kubernetes would refuse or misread it any earlier.
type tier int

const (
	// definitions are what other objects are in, or are instances of.
	definitions tier = iota
	// configuration is what a Pod needs, or is bound by, when it is admitted.
	configuration
	// bindings are refused unless their role exists.
	bindings
	// workloads include custom resources, which a chart's own webhook could
	// refuse for as long as its Pods are starting.
	workloads
	// webhooks send requests to the workloads, or rule on them.
	webhooks
	tierCount
)

func (t tier) String() string {
	return [...]string{"definitions", "configuration", "bindings", "workloads", "webhooks"}[t]
}

func tierOf(id manifest.ID) tier {
	switch id.GroupKind.String() {
	case "Namespace", "CustomResourceDefinition.apiextensions.k8s.io", "PriorityClass.scheduling.k8s.io",
		"RuntimeClass.node.k8s.io", "StorageClass.storage.k8s.io", "IngressClass.networking.k8s.io":
		return definitions
	case "ServiceAccount", "Secret", "ConfigMap", "Service", "ResourceQuota", "LimitRange", "PersistentVolume",
		"Role.rbac.authorization.k8s.io", "ClusterRole.rbac.authorization.k8s.io", "CSIDriver.storage.k8s.io",
		"NetworkPolicy.networking.k8s.io", "PodDisruptionBudget.policy", "PodSecurityPolicy.policy":
		return configuration
	case "RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io",
		// A claim made before its volume would have another provisioned.
		"PersistentVolumeClaim":
		return bindings
	case "APIService.apiregistration.k8s.io":
		return webhooks
	}
	if id.Group == "admissionregistration.k8s.io" {
		return webhooks
	}
	return workloads
}

func applyTiers(objects []*modulev1.Object) (tiers [tierCount][]*modulev1.Object) {
	for _, o := range objects {
		id := manifest.IDOf(o.GetRef())
		t := tierOf(id)
		// Kubernetes deletes a token whose service account does not exist yet.
		if id.Kind == "Secret" && bytes.Contains(o.GetContent().GetData(), []byte(`"type":"kubernetes.io/service-account-token"`)) {
			t = bindings
		}
		tiers[t] = append(tiers[t], o)
	}
	return tiers
}

// deletionTiers groups items in the reverse of the order in which they are applied.
func deletionTiers(items []*modulev1.Item) []*modulev1.Inventory {
	var tiers [tierCount][]*modulev1.Item
	for _, item := range items {
		t := tierOf(manifest.IDOf(item.GetRef()))
		tiers[t] = append(tiers[t], item)
	}
	var groups []*modulev1.Inventory
	for _, members := range slices.Backward(tiers[:]) {
		if len(members) > 0 {
			groups = append(groups, &modulev1.Inventory{Items: members})
		}
	}
	return groups
}
