package execute

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/hooks"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// entry is an object of the plan's Apply steps.
type entry struct {
	id     manifest.ID
	object *modulev1.Object
	// last is its item in the command's inventory, if it has one.
	last *modulev1.Item
	// new is set if it did not exist before the command's first write.
	new bool

	// at is where it was read or written, at any version; zero if its kind is not served.
	at live.Address
	live.Sighting
	// deferred is set if its preflight is to be judged after the hooks.
	deferred bool
	done     bool
}

// enter makes the entries.
func (r *run) enter() {
	r.tiers = map[*modulev1.Apply][]*entry{}
	for _, step := range r.steps {
		for _, object := range step.GetApply().GetObjects() {
			id := apply.Identify(object, fmt.Sprint(r.cmd.GetId(), "/", len(r.entries)))
			e := &entry{id: id, object: object, last: r.report.tracked(id)}
			r.entries = append(r.entries, e)
			r.tiers[step.GetApply()] = append(r.tiers[step.GetApply()], e)
		}
	}
	for _, position := range r.progress.GetAbsent() {
		if int(position) < len(r.entries) {
			r.entries[position].new = true
		}
	}
}

// edited reports whether the chart is known to want something other than was last applied.
func (e *entry) edited() bool {
	return e.last.GetDigest() != "" && e.last.GetDigest() != e.object.GetContent().GetDigest()
}

// custom reports whether the entry's kind is not one of Kubernetes' own.
func (e *entry) custom() bool {
	group := e.id.Group
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io") || strings.HasPrefix(group, "gateway.")
}

// pending reports whether the entry must be written.
func (r *run) pending(e *entry) bool {
	return e.Meta == nil || r.cmd.GetOptions().GetForceReplace() || e.last.GetDigest() == "" || e.edited() ||
		fields.Drifted(e.last.GetObserved(), e.Meta)
}

// survey reads the entries. Those that can't be read have an error.
func (r *run) survey(ctx context.Context, entries []*entry) error {
	var addresses []live.Address
	var discovery *kube.Discovery
	for _, e := range entries {
		var resource kube.Resource
		var err error
		if discovery == nil {
			resource, err = r.Kube.Resolve(ctx, e.id.GroupKind, e.object.GetVersion())
		}
		// After one miss, the rest share a discovery rather than each renew it. An
		// object may exist at another version than its CRD is about to add.
		if discovery == nil && err != nil {
			if discovery, err = r.Kube.Discover(ctx); err != nil {
				return err
			}
		}
		if discovery != nil {
			resource, err = discovery.ResolveAny(e.id.GroupKind, e.object.GetVersion())
		}
		e.at, e.Sighting = live.Address{}, live.Sighting{}
		if err == nil {
			e.at = live.At(resource, e.id)
			addresses = append(addresses, e.at)
		} else if !errors.Is(err, kube.ErrNotServed) {
			e.Err = fmt.Errorf("%s: %w", e.id, err)
		}
	}
	seen, err := live.Survey(ctx, r.Kube, r.Concurrency, addresses)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if sighting, ok := seen[e.at]; ok {
			e.Sighting = sighting
		}
	}
	return nil
}

// admitAll verifies that the release may write the entries as they were read.
func (r *run) admitAll(entries []*entry) error {
	var errs []error
	for _, e := range entries {
		errs = append(errs, e.Err, r.admit(e, e.Meta))
	}
	return parallel.Join(errs...)
}

// admit refuses a live object that is not the release's. One without Helm's
// annotations is, if the inventory has it: Helm did not always add them.
func (r *run) admit(e *entry, meta *live.Meta) error {
	if meta == nil {
		return nil
	}
	if err := r.Scope.Stamped(e.id, meta.Annotations); err != nil {
		return err
	}
	if manifest.OwnedBy(meta, r.cmd.GetRelease()) || r.cmd.GetOptions().GetTakeOwnership() {
		return nil
	}
	if owner := manifest.Owner(meta); owner != nil {
		return problem.New(problem.Ownership, "%s belongs to release %s in namespace %s: rename it, or pass --take-ownership",
			e.id, owner.GetName(), owner.GetNamespace())
	}
	// An object that appeared since the check was made by the command's own
	// hooks, or by a controller for one of its objects, as a namespace's default
	// service account is. What was a hook in one revision may not be in the next.
	if e.last != nil && !e.last.GetTentative() || e.new || hooks.MadeFor(meta, r.cmd.GetRelease()) {
		return nil
	}
	return problem.New(problem.Ownership, "%s exists and belongs to no release: delete or rename it, or pass --take-ownership", e.id)
}

// request returns the write of an entry, at the version that the chart gives it.
func (r *run) request(ctx context.Context, e *entry) (apply.Request, error) {
	resource, err := r.Kube.Resolve(ctx, e.id.GroupKind, e.object.GetVersion())
	if err != nil {
		return apply.Request{}, fmt.Errorf("%s: %s: %w", e.object.GetSource(), e.id, err)
	}
	request := apply.Request{
		Address: live.At(resource, e.id), Object: e.object, Live: e.Meta, Options: r.cmd.GetOptions(), Tracked: true,
		Admit: func(meta *live.Meta) error { return r.admit(e, meta) },
	}
	request.Annotations = r.stamp(e.Meta)
	request.Hold, _ = objectdiff.Ignored(r.cmd.GetHold(), e.object.GetRef())
	if resource.Namespaced {
		request.Autoscaled = func(ctx context.Context) (bool, error) { return r.autoscaled(ctx, e.id) }
	}
	return request, nil
}

// stamp returns the annotations that the scope adds to an object. A dry run leaves
// them as they are, as they are no part of the chart and so of no diff.
func (r *run) stamp(meta *live.Meta) map[string]string {
	if r.claim != nil {
		return r.Scope.Stamp(r.cmd)
	}
	if meta == nil || !metav1.HasAnnotation(meta.ObjectMeta, journal.LabelsAnnotation) {
		return nil
	}
	return map[string]string{journal.LabelsAnnotation: meta.Annotations[journal.LabelsAnnotation]}
}

// unknown returns the entry's item for when it is not known what the object holds.
func (e *entry) unknown() *modulev1.Item {
	return &modulev1.Item{Ref: live.Ref(e.id), Version: e.object.GetVersion()}
}
