package cases_test

import (
	"fmt"
	"strings"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

var configMap = fleettest.ConfigMap

// web is a Deployment; each field may be left empty.
type web struct{ app, spec, container, outcome string }

func (w web) String() string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web%[1]s}}
  %[2]s
  template:
    metadata: {labels: {app: web%[1]s}, annotations: {testbed.flotilla.sh/outcome: %[4]q}}
    spec: {containers: [{name: main, image: app, %[3]s}]}
`, w.app, w.spec, w.container, w.outcome)
}

const container = ".spec.template.spec.containers[0]"

const autoscaler = `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {maxReplicas: 10, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
`

// hook is a Job that runs before installs and upgrades. Its name is "name: x" or "generateName: x".
func hook(name, policy, outcome string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata:
  %s
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: %q}
spec:
  backoffLimit: 0
  template:
    metadata: {annotations: {testbed.flotilla.sh/outcome: %q}}
    spec: {restartPolicy: Never, containers: [{name: main, image: app}]}
`, name, policy, outcome)
}

// crd defines Widget in a group of the release's own. It is stored at the first
// version, and one that starts with "-" is not served.
func (r release) crd(versions ...string) string {
	text := fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s.example.com}
spec:
  group: %[1]s.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
`, r.Namespace)
	for i, version := range versions {
		name, unserved := strings.CutPrefix(version, "-")
		text += fmt.Sprintf("  - {name: %s, served: %t, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}\n", name, !unserved, i == 0)
	}
	return text
}

func (r release) widget(version string, size int) string {
	return fmt.Sprintf("apiVersion: %s.example.com/%s\nkind: Widget\nmetadata: {name: widget}\nsize: %d\n", r.Namespace, version, size)
}

// annotated adds an annotation to a template made by configMap.
func annotated(template, key, value string) string {
	return strings.Replace(template, "metadata:\n", fmt.Sprintf("metadata:\n  annotations: {%s: %q}\n", key, value), 1)
}
