package installer

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// checkRights refuses to bind an agent outside its namespace on the word of its
// earlier values alone. Those are in a Secret, which a scoped agent or anyone
// else in that namespace can write.
func (i *Installation) checkRights(ctx context.Context, h history, d *draft) error {
	if i.isServer() || !h.deployed() {
		return nil
	}
	for _, object := range d.objects {
		binding := kind{group: rbac, resource: strings.ToLower(object.GetKind()) + "s"}
		if !strings.HasSuffix(object.GetKind(), "Binding") || object.GetNamespace() == i.release.GetNamespace() {
			continue
		}
		key, flag := "namespaces", "--namespaces "+strings.Join(d.settings.Namespaces, ",")
		if strings.HasSuffix(object.GetName(), ":users") {
			key, flag = "impersonateUsers", "--impersonate-users"
		} else if len(d.settings.Namespaces) == 0 {
			flag = "--set-json namespaces=[] for the whole cluster"
		}
		if i.options.Values[key] != nil {
			continue
		}
		_, err := i.metadata.Resource(binding.at()).Namespace(object.GetNamespace()).Get(ctx, object.GetName(), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return problem.New(problem.Conflict, "%s would get %s, which it doesn't have now, so nothing was changed: if that is what you want, say so with %s",
				i, manifest.IDOf(object.Ref()), flag)
		}
		if err != nil {
			return failure(err, "reading %s", manifest.IDOf(object.Ref()))
		}
	}
	return nil
}
