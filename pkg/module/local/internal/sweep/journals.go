package sweep

import (
	"context"
	"unique"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
)

// subject is what a sweep needs of a release. It is never changed.
type subject struct {
	revision int32
	objects  []object
}

type object struct {
	kind unique.Handle[schema.GroupVersionKind]
	types.NamespacedName
	// observed is Item.observed.
	observed string
}

func subjectOf(revision int32, items []*modulev1.Item) *subject {
	s := &subject{revision: revision, objects: make([]object, len(items))}
	for i, item := range items {
		id := manifest.IDOf(item.GetRef())
		s.objects[i] = object{unique.Make(id.WithVersion(item.GetVersion())), types.NamespacedName{Namespace: id.Namespace, Name: id.Name}, item.GetObserved()}
	}
	return s
}

// journalled is a journal at one resourceVersion.
type journalled struct {
	version string
	// busy is set while a command runs.
	busy bool
	// subject is nil if the release is not installed.
	subject *subject
}

// readJournals reads only those that have changed.
func (w *watch) readJournals(ctx context.Context) error {
	current := make(map[types.NamespacedName]journalled, len(w.journals))
	secrets := live.Address{Resource: kube.Builtin("", "secrets", "Secret", true), Namespace: w.Journals.Namespace}
	err := list(ctx, w.Journals.Kube, secrets, journal.NameLabel, func(secret *live.Meta) {
		name := types.NamespacedName{Namespace: secret.Labels[journal.NamespaceLabel], Name: secret.Labels[journal.NameLabel]}
		current[name] = journalled{version: secret.ResourceVersion}
	})
	if err != nil {
		return kube.Problem(err, "listing the journals")
	}
	for name, j := range current {
		if known := w.journals[name]; known.version == j.version {
			current[name] = known
			continue
		}
		release := &flotillav1.ReleaseRef{Namespace: name.Namespace, Name: name.Name}
		// Agents in one namespace see each other's journals.
		if err := w.Scope.Release(ctx, release); parallel.Interrupted(err) {
			return err
		} else if err != nil {
			continue
		}
		read, err := w.Journals.Read(ctx, release)
		if parallel.Interrupted(err) {
			return err
		}
		if err != nil {
			w.Log.Warn("a release is not watched for drift", "release", name.String(), "error", err)
		}
		if j.busy = read.GetProgress() != nil; read.GetRevision() > 0 {
			j.subject = subjectOf(read.GetRevision(), read.GetResult().GetInventory().GetItems())
		}
		current[name] = j
	}
	w.journals = current
	return nil
}
