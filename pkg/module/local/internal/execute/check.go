package execute

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/records"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// check verifies all that can be before the first write.
func (r *run) check(ctx context.Context) error {
	var step *modulev1.Check
	if len(r.steps) > 0 && r.steps[0].GetCheck() != nil {
		step = r.steps[0].GetCheck()
		r.report.step(r.steps[0].GetName(), 0)
	}
	if err := r.checkPlan(); err != nil {
		return err
	}
	if err := parallel.Join(parallel.All(
		func() error { return records.Store{Kube: r.Kube}.Check(ctx, r.cmd) },
		func() error { return r.survey(ctx, r.entries) },
		func() error { return r.readFolder(ctx) },
	)...); err != nil {
		return err
	}
	if err := r.checkBasis(ctx); err != nil {
		return err
	}
	if err := r.admitAll(r.entries); err != nil {
		return err
	}
	for _, e := range r.entries {
		e.new = e.new || e.Meta == nil && !r.resumed
	}
	r.findRedefined()
	if step == nil {
		return nil
	}
	beforeHooks := len(r.preHooks()) > 0
	if !beforeHooks {
		if err := r.checkKinds(ctx, r.entries); err != nil {
			return err
		}
	}
	if err := r.checkNamespaces(ctx); err != nil || !step.GetPreflight() {
		return err
	}
	return r.preflight(ctx, r.entries, beforeHooks)
}

// checkKinds fails if an entry's version is not served, and no CRD of the command
// will see to that. The plan counts on all of crds/, not knowing which are left alone.
func (r *run) checkKinds(ctx context.Context, entries []*entry) error {
	for _, e := range entries {
		ofGroup := func(crd string) bool { _, group, _ := strings.Cut(crd, "."); return group == e.id.Group }
		promised := slices.Contains(r.cmd.GetCompare().GetPromisedKinds(), e.id.GroupKind.String())
		if promised || e.at.Resource.Version == e.object.GetVersion() || slices.ContainsFunc(slices.Collect(maps.Keys(r.redefined)), ofGroup) {
			continue
		}
		_, err := r.request(ctx, e)
		if errors.Is(err, kube.ErrNotServed) && slices.ContainsFunc(r.folder, func(d *definition) bool { return ofGroup(d.id.Name) }) {
			return fmt.Errorf("%w, or pass --upgrade-crds to apply the chart's CRDs", err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) checkPlan() error {
	for _, step := range r.steps {
		if step.GetWork() == nil {
			return problem.New(problem.Invalid, "this version of Flotilla does not know the step %q: upgrade the agent of this cluster", step.GetName())
		}
	}
	sources := make(map[manifest.ID]string, len(r.entries))
	for _, e := range r.entries {
		if faults := slices.Concat(rest.IsValidPathSegmentName(e.id.Name), rest.IsValidPathSegmentName(e.id.Namespace)); len(faults) > 0 {
			return problem.New(problem.Chart, "%s: %s: a name or namespace %s", e.object.GetSource(), e.id, faults[0])
		}
		if first, repeated := sources[e.id]; repeated {
			return problem.New(problem.Chart, "%s is rendered twice, by %s and by %s: remove or rename one", e.id, first, e.object.GetSource())
		}
		sources[e.id] = e.object.GetSource()
	}
	return nil
}

// preHooks returns the objects of the hooks that have an Apply step after them.
func (r *run) preHooks() (objects []*modulev1.Object) {
	var since []*modulev1.Object
	for _, step := range r.steps {
		for _, hook := range step.GetHooks().GetHooks() {
			since = append(since, hook.GetObjects()...)
		}
		if step.GetApply() != nil {
			objects, since = append(objects, since...), nil
		}
	}
	return objects
}

// findRedefined notes the CRDs that the command changes.
func (r *run) findRedefined() {
	r.redefined = map[string]bool{}
	changed := r.preHooks()
	for _, e := range r.entries {
		if e.id.IsCRD() && r.pending(e) {
			changed = append(changed, e.object)
		}
	}
	for _, d := range r.folder {
		if d.action != unchanged || d.create && !d.established {
			changed = append(changed, d.object)
		}
	}
	for _, object := range changed {
		if id := manifest.IDOf(object.GetRef()); id.IsCRD() {
			r.redefined[id.Name] = true
		}
	}
}

// triable returns the pending entries whose dry run would mean something: not
// those whose CRD or namespace the command is yet to change.
func (r *run) triable(entries []*entry) []*entry {
	namespaces := map[string]bool{}
	for _, e := range r.entries {
		if e.id.GroupKind == namespaceKind && !e.done && r.pending(e) {
			namespaces[e.id.Name] = true
		}
	}
	maps.Copy(namespaces, r.missing)
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		return !r.pending(e) || namespaces[e.id.Namespace] ||
			e.at.Resource.Version != e.object.GetVersion() || r.redefined[e.at.Resource.GroupResource().String()]
	})
}

// preflight dry-runs the entries that changed, and fails on what is certain to
// fail the real write. Anything else may be put right by the steps before it.
func (r *run) preflight(ctx context.Context, entries []*entry, beforeHooks bool) error {
	return parallel.Together(ctx, r.Concurrency, r.triable(entries), func(ctx context.Context, e *entry) error {
		request, err := r.request(ctx, e)
		if err == nil {
			_, err = r.writer.Try(ctx, request)
		}
		unknownField := errors.Is(err, apply.ErrUnknownField)
		if !unknownField && !errors.Is(err, apply.ErrImmutable) && !errors.Is(err, apply.ErrFieldConflict) && !parallel.Interrupted(err) {
			return nil
		}
		// A hook may delete the object or, with a Job, upgrade the CRD of its kind.
		if e.deferred = beforeHooks && !parallel.Interrupted(err) && (!unknownField || e.custom()); e.deferred {
			return nil
		}
		return err
	})
}

// recheck reads again the entries that are yet to be written, as hooks may have
// taken long and changed anything.
func (r *run) recheck(ctx context.Context) error {
	r.stale = false
	clear(r.autoscalers.read)
	remaining := slices.DeleteFunc(slices.Clone(r.entries), func(e *entry) bool { return e.done })
	if err := r.survey(ctx, remaining); err != nil {
		return err
	}
	if err := parallel.Join(r.claim.Verify(ctx), r.admitAll(remaining), r.checkKinds(ctx, remaining)); err != nil {
		return err
	}
	return r.preflight(ctx, slices.DeleteFunc(remaining, func(e *entry) bool { return !e.deferred }), false)
}
