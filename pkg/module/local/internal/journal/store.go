// Package journal keeps, in the cluster, the fence of each release and the
// progress and result of its last command. A journal is one Secret, changed only
// by compare-and-swap and never deleted.
package journal

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/snapshot"
)

// The labels of a journal's Secret.
const (
	NameLabel      = "flotilla.sh/release-name"
	NamespaceLabel = "flotilla.sh/release-namespace"
	// DisturbedLabel is "true" while the journal has disturbed objects, and
	// otherwise absent.
	DisturbedLabel = "flotilla.sh/disturbed"
)

// Prefix begins the name of a journal's Secret.
const Prefix = "flotilla.journal."

// LabelsAnnotation holds a release's labels, as "a=1,b=2": on its journal, and on
// its objects if its agent has a selector.
const LabelsAnnotation = "flotilla.sh/release-labels"

// Store holds the journals of one cluster. It retries by itself, and uses the
// module's own rights whoever a command acts as.
type Store struct {
	Kube *kube.Client
	// Namespace is created with the first journal, if it is missing.
	Namespace string
}

// entry is a journal as it was read or written.
type entry struct {
	*modulev1.Journal
	// version is the Secret's resourceVersion; empty if there is no Secret.
	version string
}

// Read returns a release's journal, which is empty if it has none.
func (s Store) Read(ctx context.Context, release *flotillav1.ReleaseRef) (*modulev1.Journal, error) {
	name := secretName(release)
	own := func(secret *metav1.PartialObjectMetadata) bool { return secret.Name == name }
	if found, ok := snapshot.List(kube.AsItself(ctx), s.Kube, corev1.SchemeGroupVersion.WithResource("secrets"), s.Namespace, "", own); ok && len(found) == 0 {
		return &modulev1.Journal{}, nil
	}
	e, err := s.read(ctx, release)
	return e.Journal, err
}

func (s Store) read(ctx context.Context, release *flotillav1.ReleaseRef) (entry, error) {
	name := secretName(release)
	secret, err := kube.Fetch(kube.AsItself(ctx), s.Kube, func(ctx context.Context) (*corev1.Secret, error) {
		return s.Kube.Secrets(s.Namespace).Get(ctx, name, metav1.GetOptions{})
	})
	if apierrors.IsNotFound(err) {
		return entry{Journal: &modulev1.Journal{}}, nil
	}
	if err != nil {
		return entry{}, kube.Problem(err, "reading the journal, Secret %s/%s", s.Namespace, name)
	}
	journal, err := decode(secret)
	return entry{journal, secret.ResourceVersion}, err
}

// update swaps in what change makes of the journal, starting from the given
// entry. Change is called again for each conflict, and returns nil to leave the
// journal as it is. It may then be shown its own write, whose answer was lost.
func (s Store) update(ctx context.Context, release *flotillav1.ReleaseRef, current entry,
	change func(*modulev1.Journal) (*modulev1.Journal, error),
) (entry, error) {
	for {
		next, err := change(current.Journal)
		if err != nil || next == nil {
			return current, err
		}
		secret, err := encode(release, next)
		if err != nil {
			return current, err
		}
		secret.ResourceVersion = current.version
		written, err := s.write(ctx, secret)
		if err == nil {
			return entry{next, written.ResourceVersion}, nil
		}
		removed := apierrors.IsNotFound(err) && current.version != ""
		if !removed && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			return current, kube.Problem(err, "writing the journal, Secret %s/%s", s.Namespace, secret.Name)
		}
		fresh, err := s.read(ctx, release)
		if err != nil {
			return current, err
		}
		current = fresh
	}
}

func (s Store) write(ctx context.Context, secret *corev1.Secret) (*corev1.Secret, error) {
	secrets := s.Kube.Secrets(s.Namespace)
	return kube.Fetch(kube.AsItself(ctx), s.Kube, func(ctx context.Context) (*corev1.Secret, error) {
		if secret.ResourceVersion != "" {
			return secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
		created, err := secrets.Create(ctx, secret, metav1.CreateOptions{})
		if !apierrors.IsNotFound(err) {
			return created, err
		}
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}
		if _, err := s.Kube.Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, err
		}
		return secrets.Create(ctx, secret, metav1.CreateOptions{})
	})
}
