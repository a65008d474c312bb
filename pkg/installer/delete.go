package installer

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/bundled"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// podPatience outlasts the Pods' grace period. One on a dead node never ends.
const podPatience = time.Minute

// Delete takes away what was installed, with its roles in other namespaces and
// an agent's identity. It leaves namespaces, a service account that was
// supplied, every release that Flotilla made, their journals, and the server's
// history, root key and administrator's config. Nothing to delete is no error.
func (i *Installation) Delete(ctx context.Context) (result Result, err error) {
	h, err := i.history(ctx)
	if err != nil {
		return result, err
	}
	s, err := computed[settings](h.content)
	if err != nil {
		return result, err
	}
	parts, err := i.parts(ctx, h, s)
	if err != nil {
		return result, err
	}
	loose, err := i.looseParts(ctx)
	if err != nil {
		return result, err
	}
	stopped := false
	for _, p := range append(parts, loose...) {
		if manifest.Kept(&p.meta) {
			result.Objects = append(result.Objects, &flotillav1.ObjectResult{Ref: p.ref(), Action: flotillav1.Action_ACTION_KEPT})
			continue
		}
		// Pods need their rights to finish their work, and a running agent would
		// put its identity back.
		if !stopped && !manifest.IDOf(p.ref()).IsWorkload() {
			i.awaitNoPods(ctx)
			stopped = true
		}
		options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
		if p.meta.UID != "" {
			options.Preconditions = &metav1.Preconditions{UID: &p.meta.UID}
		}
		if err := i.metadata.Resource(p.kind.at()).Namespace(p.meta.Namespace).Delete(ctx, p.meta.Name, options); err == nil {
			result.Objects = append(result.Objects, &flotillav1.ObjectResult{Ref: p.ref(), Action: flotillav1.Action_ACTION_DELETED})
		} else if !apierrors.IsNotFound(err) {
			return result, failure(err, "deleting %s", manifest.IDOf(p.ref()))
		}
	}
	return result, nil
}

// looseParts belong to the installation but not to its release, and may not
// exist. Helm's records come last, so that a repeat still finds the rest.
func (i *Installation) looseParts(ctx context.Context) (parts []part, err error) {
	secret, namespace := kind{name: "Secret", resource: "secrets"}, i.release.GetNamespace()
	named := func(k kind, name string) part { return part{k, metav1.ObjectMeta{Namespace: namespace, Name: name}} }
	if !i.isServer() {
		identity, lease := bundled.Agent+"-"+i.release.GetCluster(), kind{group: "coordination.k8s.io", name: "Lease", resource: "leases"}
		parts = []part{named(secret, i.joinSecretName()), named(secret, identity), named(lease, identity)}
	}
	for _, selector := range []string{
		"flotilla.sh/release-namespace=" + namespace + ",flotilla.sh/release-name=" + i.release.GetName(),
		"owner=helm,name=" + i.release.GetName(),
	} {
		list, err := i.metadata.Resource(secret.at()).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return nil, failure(err, "listing the release's records")
		}
		for _, live := range list.Items {
			parts = append(parts, part{secret, live.ObjectMeta})
		}
	}
	return parts, nil
}

// awaitNoPods gives up quietly: both programs survive being cut off.
func (i *Installation) awaitNoPods(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, podPatience)
	defer cancel()
	_ = i.await(ctx, func(ctx context.Context) (string, error) {
		pods, err := i.pods(ctx)
		if len(pods) > 0 {
			return "Pod " + pods[0].Name + " is shutting down", nil
		}
		return "", err
	})
}
