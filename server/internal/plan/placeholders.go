package plan

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// dropPlaceholders removes the empty fields that a chart leaves for a controller
// to fill. Applied, they would wipe a webhook's CA or a role's rules at every upgrade.
func dropPlaceholders(o *manifest.Object) {
	switch o.GroupVersionKind().GroupKind().String() {
	case "ValidatingWebhookConfiguration.admissionregistration.k8s.io", "MutatingWebhookConfiguration.admissionregistration.k8s.io":
		webhooks, _ := o.Object["webhooks"].([]any)
		for _, webhook := range webhooks {
			fields, _ := webhook.(map[string]any)
			dropEmpty(fields, "clientConfig", "caBundle")
		}
	case "CustomResourceDefinition.apiextensions.k8s.io":
		dropEmpty(o.Object, "spec", "conversion", "webhook", "clientConfig", "caBundle")
	case "APIService.apiregistration.k8s.io":
		dropEmpty(o.Object, "spec", "caBundle")
	case "ClusterRole.rbac.authorization.k8s.io":
		if o.Object["aggregationRule"] != nil {
			dropEmpty(o.Object, "rules")
		}
	}
}

func dropEmpty(fields map[string]any, path ...string) {
	value, found, _ := unstructured.NestedFieldNoCopy(fields, path...)
	if list, isList := value.([]any); found && (value == nil || value == "" || isList && len(list) == 0) {
		unstructured.RemoveNestedField(fields, path...)
	}
}
