package hooks

import (
	"context"
	"crypto/sha256"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
)

// familyLabel is shared by the runs of a hook that has a new name for each.
const familyLabel = "flotilla.sh/hook"

// familyOf returns the labels that lead a later run to this one's object, or
// nil if its name does.
func (h *hook) familyOf(o *object) map[string]string {
	if o.planned.GetRef().GetName() != "" {
		return nil
	}
	release := h.Command.GetRelease()
	sum := sha256.Sum256(fmt.Appendln(nil, release.GetNamespace(), release.GetName(), o.planned.GetSource(), apply.Identify(o.planned, "")))
	return map[string]string{familyLabel: fmt.Sprintf("%x", sum[:16])}
}

// removeFamily deletes the objects that earlier operations made of a hook.
func (h *hook) removeFamily(ctx context.Context, o *object) error {
	family, err := kube.Fetch(ctx, h.Kube, func(ctx context.Context) (*metav1.PartialObjectMetadataList, error) {
		return o.Client(h.Kube).List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(h.familyOf(o))})
	})
	if err != nil {
		return kube.Problem(err, "listing earlier runs of %s", o.ID())
	}
	for _, member := range family.Items {
		if member.Annotations[operationAnnotation] == h.Command.GetOperationId() || h.Scope.Stamped(o.ID(), member.Annotations) != nil {
			continue
		}
		if err := h.Remove(ctx, live.Address{Resource: o.Resource, Namespace: o.Namespace, Name: member.Name}, member.UID, false); err != nil {
			return err
		}
	}
	return nil
}
