// Package records keeps Helm's records of a release, the Secrets that Helm's
// own storage driver reads and writes.
//
// A record that Flotilla writes names its operation in an annotation. Helm
// replaces a Secret whole and knows nothing of annotations, so the mark is gone
// as soon as Helm rewrites the record.
package records

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/snapshot"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Store reads and writes the records in one cluster. It retries by itself.
type Store struct {
	Kube *kube.Client
	// Claim, if set, must still hold for a record to be created or updated.
	Claim *journal.Claim
}

// List returns the metadata of a release's records, oldest first.
func (s Store) List(ctx context.Context, release *flotillav1.ReleaseRef) ([]*modulev1.HelmRecordInfo, error) {
	secrets, err := s.list(ctx, release)
	var infos []*modulev1.HelmRecordInfo
	for i := range secrets {
		if _, info := Describe(&secrets[i]); info != nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b *modulev1.HelmRecordInfo) int { return cmp.Compare(a.GetRevision(), b.GetRevision()) })
	return infos, err
}

// Labels returns a release's labels, as its newest record has them.
func (s Store) Labels(ctx context.Context, release *flotillav1.ReleaseRef) (set map[string]string, exists bool, err error) {
	secrets, err := s.list(ctx, release)
	var newest int32
	for i := range secrets {
		if _, info := Describe(&secrets[i]); info.GetRevision() > newest {
			newest, set = info.GetRevision(), usersLabels(&secrets[i])
		}
	}
	return set, newest > 0, err
}

// list alone uses the module's own rights: it reads no data, and what it tells
// must not depend on who asks.
func (s Store) list(ctx context.Context, release *flotillav1.ReleaseRef) ([]metav1.PartialObjectMetadata, error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{ownerLabel: owner, nameLabel: release.GetName()})
	if err != nil {
		return nil, problem.New(problem.Invalid, "release name %q: %w", release.GetName(), err)
	}
	ctx, resource := kube.AsItself(ctx), All("").Resource.GroupVersionResource
	own := func(secret *metav1.PartialObjectMetadata) bool { return secret.Labels[nameLabel] == release.GetName() }
	if items, ok := snapshot.List(ctx, s.Kube, resource, release.GetNamespace(), ownerLabel+"="+owner, own); ok {
		return items, nil
	}
	secrets := s.Kube.Metadata.Resource(resource).Namespace(release.GetNamespace())
	list, err := kube.Fetch(ctx, s.Kube, func(ctx context.Context) (*metav1.PartialObjectMetadataList, error) {
		return secrets.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	})
	if err != nil {
		return nil, kube.Problem(err, "listing Helm's records of release %s/%s", release.GetNamespace(), release.GetName())
	}
	return list.Items, nil
}

// Read returns the record of one revision, or problem.NotFound.
func (s Store) Read(ctx context.Context, release *flotillav1.ReleaseRef, revision int32) (*modulev1.StoredHelmRecord, error) {
	secret, err := s.get(ctx, release, revision)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if err == nil {
		if _, info := Describe(secret); info != nil {
			return &modulev1.StoredHelmRecord{Info: info, Data: secret.Data[dataKey], Labels: usersLabels(secret)}, nil
		}
	}
	return nil, problem.New(problem.NotFound, "Helm has no record of revision %d of release %s/%s", revision, release.GetNamespace(), release.GetName())
}

func (s Store) get(ctx context.Context, release *flotillav1.ReleaseRef, revision int32) (*corev1.Secret, error) {
	name := secretName(release.GetName(), revision)
	secret, err := kube.Fetch(ctx, s.Kube, func(ctx context.Context) (*corev1.Secret, error) {
		return s.Kube.Secrets(release.GetNamespace()).Get(ctx, name, metav1.GetOptions{})
	})
	return secret, kube.Problem(err, "reading Helm's record, Secret %s/%s", release.GetNamespace(), name)
}

// put creates a Secret, or updates one that was read, and returns its UID.
func (s Store) put(ctx context.Context, secret *corev1.Secret) (string, error) {
	var written *metav1.PartialObjectMetadata
	write := func(ctx context.Context) (err error) {
		written, err = s.Kube.PutSecret(ctx, secret)
		return err
	}
	err := s.Kube.Retry(ctx, func(ctx context.Context) error {
		if s.Claim == nil {
			return write(ctx)
		}
		return s.Claim.Write(ctx, nil, write)
	})
	if err != nil {
		return "", kube.Problem(err, "writing Helm's record, Secret %s/%s", secret.Namespace, secret.Name)
	}
	return string(written.UID), nil
}

func (s Store) remove(ctx context.Context, release *flotillav1.ReleaseRef, info *modulev1.HelmRecordInfo) error {
	name := secretName(release.GetName(), info.GetRevision())
	err := s.Kube.Retry(ctx, func(ctx context.Context) error {
		return s.Kube.Secrets(release.GetNamespace()).Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(info.GetUid()))
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return kube.Problem(err, "removing Helm's record, Secret %s/%s", release.GetNamespace(), name)
}
