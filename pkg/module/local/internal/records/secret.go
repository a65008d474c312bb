package records

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
)

// Helm's format.
const (
	secretType = "helm.sh/release.v1"
	dataKey    = "release"
	owner      = "helm"

	ownerLabel    = "owner"
	nameLabel     = "name"
	statusLabel   = "status"
	versionLabel  = "version"
	createdLabel  = "createdAt"
	modifiedLabel = "modifiedAt"
)

// Prefix begins the name of a record's Secret.
const Prefix = "sh.helm.release.v1."

const operationAnnotation = "flotilla.sh/operation"

// All selects the metadata of every record in a namespace or, given "", the cluster.
func All(namespace string) kube.Selection {
	return kube.Selection{
		Resource: kube.Builtin("", "secrets", "Secret", true), Namespace: namespace,
		Labels: ownerLabel + "=" + owner, MetadataOnly: true,
	}
}

// Describe returns the name of a record's release, and its metadata. That is nil
// for a Secret that only has a record's labels, such as a user's copy of one.
func Describe(secret metav1.Object) (release string, info *modulev1.HelmRecordInfo) {
	labels := secret.GetLabels()
	revision, err := strconv.ParseInt(labels[versionLabel], 10, 32)
	if err != nil || revision < 1 || labels[ownerLabel] != owner || secret.GetName() != secretName(labels[nameLabel], int32(revision)) {
		return "", nil
	}
	return labels[nameLabel], &modulev1.HelmRecordInfo{
		Revision:    int32(revision),
		Status:      labels[statusLabel],
		Uid:         string(secret.GetUID()),
		Created:     timestamppb.New(secret.GetCreationTimestamp().Time),
		OperationId: secret.GetAnnotations()[operationAnnotation],
	}
}

func secretName(release string, revision int32) string {
	return Prefix + release + ".v" + strconv.Itoa(int(revision))
}

// HelmsOwn reports whether a label of a record is Helm's, and not the release's.
func HelmsOwn(key string) bool {
	return slices.Contains([]string{ownerLabel, nameLabel, statusLabel, versionLabel, createdLabel, modifiedLabel}, key)
}

func usersLabels(secret metav1.Object) map[string]string {
	labels := maps.Clone(secret.GetLabels())
	maps.DeleteFunc(labels, func(key, _ string) bool { return HelmsOwn(key) })
	return labels
}

// newSecret returns the Secret for a command's revision, without status or data.
func newSecret(cmd *modulev1.Command) *corev1.Secret {
	name, number := cmd.GetRelease().GetName(), cmd.GetRevision().GetNumber()
	labels := map[string]string{}
	maps.Copy(labels, cmd.GetRevision().GetLabels())
	labels[ownerLabel], labels[nameLabel], labels[versionLabel] = owner, name, strconv.Itoa(int(number))
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: cmd.GetRelease().GetNamespace(), Name: secretName(name, number), Labels: labels},
		Type:       secretType,
	}
}

// fill sets a Secret's data, and the labels that Helm sets with it.
func fill(secret *corev1.Secret, data []byte, status flotillav1.Status) {
	stamp := modifiedLabel
	if secret.ResourceVersion == "" {
		stamp = createdLabel
	}
	metav1.SetMetaDataLabel(&secret.ObjectMeta, stamp, strconv.FormatInt(time.Now().Unix(), 10))
	metav1.SetMetaDataLabel(&secret.ObjectMeta, statusLabel, helmrecord.StatusName(status))
	secret.Data = map[string][]byte{dataKey: data}
}
