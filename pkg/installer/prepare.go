package installer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const joinKey = "token"

// joinSecretName has a dot, which keeps it apart from any agent's identity.
func (i *Installation) joinSecretName() string { return i.release.GetName() + ".join" }

// prepare checks what the release relies on, and makes what is no part of it.
func (i *Installation) prepare(ctx context.Context, h history, d *draft) error {
	s := d.settings
	if err := i.checkIdle(h); err != nil {
		return err
	}
	if err := i.checkStorage(ctx, s); err != nil {
		return err
	}
	if err := i.checkRights(ctx, h, d); err != nil {
		return err
	}
	if err := i.checkNeighbours(ctx, h, s); err != nil {
		return err
	}
	namespace := i.release.GetNamespace()
	if name := s.ServiceAccount.Name; name != "" {
		if _, err := i.kube.CoreV1().ServiceAccounts(namespace).Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return problem.New(problem.NotFound, "ServiceAccount %s/%s does not exist: create it with its roles, or name none to have them made", namespace, name)
		}
	}
	if err := i.ensureNamespace(ctx, namespace, map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}); err != nil {
		return err
	}
	// A scoped agent can't create the namespaces that it serves.
	for _, served := range s.Namespaces {
		if err := i.ensureNamespace(ctx, served, nil); err != nil {
			return err
		}
	}
	if i.options.JoinToken == "" {
		return nil
	}
	secret := corev1apply.Secret(i.joinSecretName(), namespace).WithData(map[string][]byte{joinKey: []byte(i.options.JoinToken)})
	_, err := i.kube.CoreV1().Secrets(namespace).Apply(ctx, secret, metav1.ApplyOptions{FieldManager: "flotilla", Force: true})
	return failure(err, "storing the join token")
}

// ensureNamespace leaves one that exists as it is. Whoever may not look at a
// namespace may still have been given it.
func (i *Installation) ensureNamespace(ctx context.Context, name string, labels map[string]string) error {
	namespaces := i.kube.CoreV1().Namespaces()
	_, err := namespaces.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return nil
	}
	if apierrors.IsNotFound(err) {
		_, err = namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return failure(err, "creating namespace %s", name)
}
