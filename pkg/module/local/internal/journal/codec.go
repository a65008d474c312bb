package journal

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	secretType       = "flotilla.sh/journal"
	formatAnnotation = "flotilla.sh/format"
	// Format 1 is a gzipped flotilla.module.v1.Journal.
	format  = "1"
	dataKey = "journal"

	// A result leaves room in the Secret for reports of disturbed objects.
	maxBytesWithResult = corev1.MaxSecretSize - 128<<10
	maxUnpackedBytes   = 64 << 20
)

var errTooLarge = errors.New("the result is too large for the journal")

// secretName is unambiguous, as a namespace's name has no dot.
func secretName(release *flotillav1.ReleaseRef) string {
	return Prefix + release.GetNamespace() + "." + release.GetName()
}

func encode(release *flotillav1.ReleaseRef, journal *modulev1.Journal) (*corev1.Secret, error) {
	plain, err := proto.Marshal(journal)
	if err != nil {
		return nil, problem.New(problem.Internal, "encoding the journal: %w", err)
	}
	var packed bytes.Buffer
	// Any other level allocates far more than a typical journal holds.
	w, _ := gzip.NewWriterLevel(&packed, gzip.StatelessCompression)
	_, err = w.Write(plain)
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, problem.New(problem.Internal, "compressing the journal: %w", err)
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:        secretName(release),
			Labels:      map[string]string{NameLabel: release.GetName(), NamespaceLabel: release.GetNamespace()},
			Annotations: map[string]string{formatAnnotation: format},
		},
		Type: secretType,
		Data: map[string][]byte{dataKey: packed.Bytes()},
	}
	if len(journal.GetLabels()) > 0 {
		secret.Annotations[LabelsAnnotation] = labels.Set(journal.GetLabels()).String()
	}
	if len(journal.GetDisturbed().GetItems()) > 0 {
		secret.Labels[DisturbedLabel] = "true"
	} else if journal.GetResult() != nil && packed.Len() > maxBytesWithResult {
		return nil, errTooLarge
	}
	if packed.Len() > corev1.MaxSecretSize {
		return nil, errTooLarge
	}
	return secret, nil
}

func decode(secret *corev1.Secret) (*modulev1.Journal, error) {
	if found := secret.Annotations[formatAnnotation]; found != format {
		return nil, problem.New(problem.Conflict, "the journal, Secret %s/%s, has format %q and this version reads %q: upgrade Flotilla in this cluster",
			secret.Namespace, secret.Name, found, format)
	}
	journal := &modulev1.Journal{}
	var plain []byte
	r, err := gzip.NewReader(bytes.NewReader(secret.Data[dataKey]))
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(r, maxUnpackedBytes))
	}
	if err == nil {
		err = proto.Unmarshal(plain, journal)
	}
	if err != nil {
		return nil, problem.New(problem.Conflict, "the journal, Secret %s/%s, is damaged (%w): delete it, and a new one is begun",
			secret.Namespace, secret.Name, err)
	}
	return journal, nil
}

// abridged returns a result that is as true as the given one, but says less:
// every object is in an unknown state, and only those that were kept or failed
// are reported.
func abridged(result *modulev1.Result) *modulev1.Result {
	short := proto.CloneOf(result)
	for _, item := range short.GetInventory().GetItems() {
		item.Digest, item.Observed = "", ""
	}
	short.Objects = nil
	for _, object := range result.GetObjects() {
		if action := object.GetAction(); action == flotillav1.Action_ACTION_KEPT || action == flotillav1.Action_ACTION_FAILED {
			short.Objects = append(short.Objects, object)
		}
	}
	return short
}
