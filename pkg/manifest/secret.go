package manifest

import (
	"encoding/base64"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (o *Object) isSecret() bool { return o.GetKind() == "Secret" && o.GetAPIVersion() == "v1" }

// FoldStringData moves a Secret's stringData into its data. Kubernetes would do
// the same, but would then not know whose the keys are, and never remove one.
func (o *Object) FoldStringData() error {
	if !o.isSecret() {
		return nil
	}
	plain, ok := o.Object["stringData"].(map[string]any)
	if !ok && o.Object["stringData"] != nil {
		return errors.New("stringData must be a map")
	}
	delete(o.Object, "stringData")
	if len(plain) == 0 {
		return nil
	}
	if o.Object["data"] == nil {
		o.Object["data"] = map[string]any{}
	}
	data, ok := o.Object["data"].(map[string]any)
	if !ok {
		return errors.New("data must be a map")
	}
	for key, value := range plain {
		text, ok := value.(string)
		if !ok && value != nil {
			return fmt.Errorf("stringData[%q] must be a string: quote it", key)
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	return nil
}

// Redact empties the values of a Secret and leaves its keys. It leaves any
// other object as it is.
func (o *Object) Redact() {
	if !o.isSecret() {
		return
	}
	for _, field := range []string{"data", "stringData"} {
		entries, ok := o.Object[field].(map[string]any)
		if !ok {
			delete(o.Object, field)
		}
		for key := range entries {
			entries[key] = ""
		}
	}
	// kubectl keeps a copy of the whole object here.
	unstructured.RemoveNestedField(o.Object, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
}
