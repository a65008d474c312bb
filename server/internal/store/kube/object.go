package kube

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

const (
	group = "storage.flotilla.sh"

	labelType      = group + "/type"
	labelKind      = group + "/kind"
	labelCluster   = group + "/cluster"
	labelNamespace = group + "/namespace"
	labelState     = group + "/state"
	// labelID repeats a head's name, as only labels can be selected by a set.
	labelID = group + "/id"

	typeRecord = "record"
	typeBlob   = "blob"
	typePart   = "part"

	// noteHead holds a head's fields exactly, which labels can't.
	noteHead   = group + "/head"
	headFormat = "v1 %q %q %q %q %q %s %d"
	// noteOwner names the head that a part was written for.
	noteOwner = group + "/owner"

	valueEntry = "value"
)

// head is what an object's metadata says about its record.
type head struct {
	kind, key string
	index     driver.Index
	parts
}

// headOf reads an object's metadata.
func headOf(object metav1.Object) (h head, err error) {
	_, err = fmt.Sscanf(object.GetAnnotations()[noteHead], headFormat,
		&h.kind, &h.key, &h.index.Cluster, &h.index.Namespace, &h.index.State, &h.write, &h.count)
	if err != nil {
		return h, fmt.Errorf("%s was edited, or written by a newer server: its annotation %s is unreadable: %w", object.GetName(), noteHead, err)
	}
	return h, nil
}

// version spares a swap the read that would tell which parts it replaces.
func (h head) version(object metav1.Object) driver.Version {
	return driver.Version(fmt.Sprintf("%s %s %d", object.GetResourceVersion(), h.write, h.count))
}

func parseVersion(version driver.Version) (resourceVersion string, old parts, ok bool) {
	_, err := fmt.Sscanf(string(version), "%s %s %d", &resourceVersion, &old.write, &old.count)
	return resourceVersion, old, err == nil
}

func (r records) newHead(h head, value []byte, display driver.Display) *unstructured.Unstructured {
	name := r.name(h.kind, h.key)
	object := r.newObject(name, value)
	set := r.selector(h.kind, h.index)
	set[labelID] = name
	object.SetLabels(set)
	object.SetAnnotations(map[string]string{
		noteHead: fmt.Sprintf(strings.ReplaceAll(headFormat, "%q", "%+q"), h.kind, h.key, h.index.Cluster, h.index.Namespace, h.index.State, h.write, h.count),
	})
	if spec, ok := object.Object["spec"].(map[string]any); ok && display != (driver.Display{}) {
		spec["cluster"], spec["namespace"] = h.index.Cluster, h.index.Namespace
		spec["release"], spec["revision"], spec["status"] = display.Release, display.Revision, display.Status
	}
	return object
}

func (db *DB) newObject(name string, value []byte) *unstructured.Unstructured {
	object := newObject(db.resource.GroupVersion().String(), db.kind, name)
	object.Object[db.field] = map[string]any{valueEntry: base64.StdEncoding.EncodeToString(value)}
	if db.kind == "Secret" {
		object.Object["type"] = group + "/v1"
	}
	return object
}

func (db *DB) valueOf(object *unstructured.Unstructured) ([]byte, error) {
	encoded, _, _ := unstructured.NestedString(object.Object, db.field, valueEntry)
	return base64.StdEncoding.DecodeString(encoded)
}

// name is a digest, as keys may be long and hold any bytes.
func (r records) name(kind, key string) string {
	return "flotilla-" + r.class + "-" + short(strconv.Quote(kind)+key)
}

// selector returns the labels of the records that have a kind and the index's set fields.
func (r records) selector(kind string, index driver.Index) labels.Set {
	set := labels.Set{labelType: r.class}
	for label, value := range map[string]string{labelKind: kind, labelCluster: index.Cluster, labelNamespace: index.Namespace, labelState: index.State} {
		if len(validation.IsValidLabelValue(value)) > 0 {
			value = short(value)
		}
		if value != "" {
			set[label] = value
		}
	}
	return set
}

func short(text string) string {
	sum := sha256.Sum256([]byte(text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:20]))
}
