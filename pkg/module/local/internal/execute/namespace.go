package execute

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/snapshot"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

var namespaceKind = schema.GroupKind{Kind: "Namespace"}

func namespaceAt(name string) live.Address {
	return live.Address{Resource: kube.Builtin("", "namespaces", namespaceKind.Kind, false), Name: name}
}

// checkNamespaces fails if the release would write to a namespace that is
// missing, or on its way out. One that can't be read is taken to be there.
func (r *run) checkNamespaces(ctx context.Context) error {
	own := r.cmd.GetRelease().GetNamespace()
	doubtful := map[string]bool{own: true}
	for _, e := range r.entries {
		if e.id.Namespace != "" {
			doubtful[e.id.Namespace] = true
		}
	}
	for _, e := range r.entries {
		if e.Meta != nil {
			delete(doubtful, e.id.Namespace)
		}
	}
	names := slices.Sorted(maps.Keys(doubtful))
	found := make(map[string]*live.Sighting, len(names))
	for _, name := range names {
		found[name] = &live.Sighting{}
	}
	err := parallel.Together(ctx, r.Concurrency, names, func(ctx context.Context, name string) error {
		read := func() (*live.Meta, error) { return live.Get(ctx, r.Kube, namespaceAt(name)) }
		if found[name].Meta, found[name].Err = snapshot.Share(ctx, "namespace "+name, read); parallel.Interrupted(found[name].Err) {
			return found[name].Err
		}
		return nil
	})
	errs, planned := []error{err}, r.plannedNamespaces()
	r.missing = map[string]bool{}
	for _, name := range names {
		switch meta := found[name].Meta; {
		case found[name].Err != nil, meta != nil && meta.DeletionTimestamp == nil:
		case meta != nil:
			errs = append(errs, problem.New(problem.Conflict, "namespace %q is being deleted: wait until it is gone", name))
		// A hook's Job may create one, but needs the release's own to run in.
		case planned[name], name != own && len(r.preHooks()) > 0:
			r.missing[name] = true
		case name == own:
			errs = append(errs, problem.New(problem.NotFound, "namespace %q not found: create it, or pass --create-namespace", name))
		default:
			errs = append(errs, problem.New(problem.NotFound, "namespace %q not found, and the chart has objects in it: create it first", name))
		}
	}
	return parallel.Join(errs...)
}

// plannedNamespaces returns those that the plan creates if they are missing.
func (r *run) plannedNamespaces() map[string]bool {
	planned := map[string]bool{}
	for _, name := range r.cmd.GetCompare().GetPromisedNamespaces() {
		planned[name] = true
	}
	objects := r.preHooks()
	for _, step := range r.steps {
		objects = slices.Concat(objects, step.GetApply().GetObjects(), step.GetCrds().GetCreate())
		if step.GetCreateNamespace() != nil {
			planned[r.cmd.GetRelease().GetNamespace()] = true
		}
	}
	for _, object := range objects {
		if id := manifest.IDOf(object.GetRef()); id.GroupKind == namespaceKind {
			planned[id.Name] = true
		}
	}
	return planned
}

func (r *run) createNamespace(ctx context.Context) error {
	at := namespaceAt(r.cmd.GetRelease().GetNamespace())
	// Creating needs a permission that using does not, so look first.
	var unreadable bool
	if !r.missing[at.Name] {
		meta, err := live.Get(ctx, r.Kube, at)
		if meta != nil || parallel.Interrupted(err) {
			return err
		}
		unreadable = apierrors.IsForbidden(err)
	}
	// Helm gives it this label, and some charts' network policies select by it.
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: at.Name, Labels: map[string]string{"name": at.Name}}}
	err := r.Kube.Retry(ctx, func(ctx context.Context) error {
		return r.claim.Write(ctx, nil, func(ctx context.Context) error {
			_, err := r.Kube.Namespaces().Create(ctx, namespace, metav1.CreateOptions{FieldManager: fields.Manager})
			return err
		})
	})
	// Rights that come from a Role show that its namespace exists. If it doesn't,
	// the first write says so.
	if apierrors.IsAlreadyExists(err) || unreadable && apierrors.IsForbidden(err) {
		return nil
	}
	if err == nil {
		r.report.announce(at.ID(), &flotillav1.ObjectResult{Action: created})
	}
	return kube.Problem(err, "creating namespace %q", at.Name)
}
