package apply

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// inherits reports whether only the object's former content can tell which of its
// fields are the chart's.
func (x *write) inherits() bool { return x.Object.GetFormer() != nil && fields.Unclaimed(x.Live) }

// migration returns the entries that the live object needs for an apply to remove
// what the chart no longer has, or nil if it has them.
func (x *write) migration(ctx context.Context) ([]metav1.ManagedFieldsEntry, error) {
	if !x.inherits() {
		return fields.Migrated(x.Live, x.secret())
	}
	former, err := manifest.Decode(x.Object.GetFormer().GetData())
	if err != nil {
		return nil, problem.New(problem.Invalid, "%w", err)
	}
	// Its own version may be long gone. Most fields have kept their names.
	former.SetGroupVersionKind(x.Resource.GroupVersion().WithKind(x.Resource.Kind))
	former.SetResourceVersion("")
	trial := &write{Writer: x.Writer, Request: x.Request}
	tried, err := trial.request(ctx, http.MethodPatch, former.Object, true, map[string]string{"force": "true"})
	switch {
	case err == nil:
		return fields.Inherited(x.Live, tried), nil
	case parallel.Interrupted(err), problem.Is(kube.Problem(err, ""), problem.Unavailable):
		return nil, err
	}
	// The cause is left out, as it may quote a Secret's data.
	x.Warn("%s: what Helm 2 last wrote does not fit %s, so fields that the chart has dropped since may stay", x.ID(), former.GetAPIVersion())
	return nil, nil
}
