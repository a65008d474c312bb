package execute

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
)

// likeness is how a CRD of a chart compares with the cluster's. Charts bring
// megabytes of them, and bring the same again at every upgrade, so it is kept.
type likeness struct {
	of                comparison
	same, established bool
}

// comparison is all that a likeness depends on.
type comparison struct {
	uid             types.UID
	version, digest string
	upgrade         bool
}

func comparisonOf(d *definition) comparison {
	return comparison{d.meta.UID, d.meta.ResourceVersion, d.object.GetContent().GetDigest(), d.upgrade}
}

// recall lists the CRDs that have been compared before, and settles those that
// neither side has changed since. Whatever goes wrong is left for compare to meet.
func (r *run) recall(ctx context.Context) {
	at := map[*definition]live.Address{}
	var addresses []live.Address
	for _, d := range r.folder {
		if _, known := r.likenesses.Load(d.id.Name); !known || !d.id.IsCRD() || d.object.GetContent().GetDigest() == "" {
			continue
		}
		if request, err := r.requestOf(ctx, d); err == nil {
			at[d], addresses = request.Address, append(addresses, request.Address)
		}
	}
	seen, _ := live.Survey(ctx, r.Kube, r.Concurrency, addresses)
	for d, address := range at {
		stored, _ := r.likenesses.Load(d.id.Name)
		last, _ := stored.(likeness)
		if d.meta = seen[address].Meta; d.meta != nil && last.of == comparisonOf(d) {
			d.recalled = &last
		} else {
			d.meta = nil
		}
	}
}

// liken reads a CRD and compares it here, as a dry run of a large one takes the
// API server seconds.
func (r *run) liken(ctx context.Context, d *definition, at live.Address) (likeness, error) {
	found, err := r.readCRD(ctx, at)
	if err != nil {
		return likeness{}, err
	}
	// One that doesn't decode is like no other.
	own, _ := manifest.Decode(d.object.GetContent().GetData())
	body, declared := withoutSharedSchemas(found, cmp.Or(own, &manifest.Object{}))
	var current, wanted apiextensionsv1.CustomResourceDefinition
	if err := json.Unmarshal(body, &current); err != nil {
		return likeness{}, err
	}
	d.meta = &live.Meta{ObjectMeta: current.ObjectMeta}
	result := likeness{
		of: comparisonOf(d),
		established: slices.ContainsFunc(current.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
			return c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue
		}),
		same: json.Unmarshal(declared, &wanted) == nil && sameSpec(&current, &wanted) &&
			(!d.upgrade || includes(current.Labels, wanted.Labels) && includes(current.Annotations, wanted.Annotations)),
	}
	r.likenesses.Store(d.id.Name, result)
	return result, nil
}

// readCRD prefers a list of one, which the API server answers from its cache. For
// a get it decodes the CRD anew, and that takes it far longer than sending it.
func (r *run) readCRD(ctx context.Context, at live.Address) (*manifest.Object, error) {
	read := func(request *rest.Request) (*manifest.Object, error) {
		body, err := r.Kube.Read(ctx, request)
		if err != nil {
			return nil, err
		}
		return manifest.Decode(body)
	}
	list, err := read(r.Kube.Request(http.MethodGet, at.Resource, "", "").
		Param("fieldSelector", fields.OneTermEqualSelector(metav1.ObjectNameField, at.Name).String()))
	if apierrors.IsForbidden(err) {
		return read(r.Kube.Request(http.MethodGet, at.Resource, "", at.Name))
	}
	if err != nil {
		return nil, err
	}
	items, _ := list.Object["items"].([]any)
	if len(items) == 0 {
		return nil, apierrors.NewNotFound(at.Resource.GroupResource(), at.Name)
	}
	crd := &manifest.Object{}
	crd.Object, _ = items[0].(map[string]any)
	return crd, nil
}

// withoutSharedSchemas encodes two CRDs, and leaves out each schema that is plainly the
// same in both. Its Go type decodes every level of a schema again for each above it.
func withoutSharedSchemas(a, b *manifest.Object) (leanA, leanB []byte) {
	var versions [2][]any
	for i, crd := range []*manifest.Object{a, b} {
		field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
		versions[i], _ = field.([]any)
	}
	for i := range min(len(versions[0]), len(versions[1])) {
		first, _ := versions[0][i].(map[string]any)
		second, _ := versions[1][i].(map[string]any)
		if reflect.DeepEqual(first["schema"], second["schema"]) {
			delete(first, "schema")
			delete(second, "schema")
		}
	}
	// What was decoded from JSON can be encoded.
	leanA, _ = json.Marshal(a.Object)
	leanB, _ = json.Marshal(b.Object)
	return leanA, leanB
}

func sameSpec(current, wanted *apiextensionsv1.CustomResourceDefinition) bool {
	// An operator sets up its conversion webhook itself, or has the CA put in.
	if wanted.Spec.Conversion == nil {
		current.Spec.Conversion = nil
	}
	var specs [2][]byte
	for i, crd := range []*apiextensionsv1.CustomResourceDefinition{current, wanted} {
		apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
		if webhook := crd.Spec.Conversion.Webhook; webhook != nil && webhook.ClientConfig != nil {
			webhook.ClientConfig.CABundle = nil
		}
		specs[i], _ = json.Marshal(crd.Spec)
	}
	return bytes.Equal(specs[0], specs[1])
}

func includes(all, some map[string]string) bool {
	for key, value := range some {
		if all[key] != value {
			return false
		}
	}
	return true
}
