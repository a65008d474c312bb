package scope

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
)

// concurrency is how many reads one check has in flight.
const concurrency = 16

// target is an object that a call names.
type target struct {
	id      manifest.ID
	version string
	// object is nil if the call has no content for it.
	object *modulev1.Object
	// leaving is set if it is at most deleted, which has checks of its own. So an
	// object that has passed to another scope doesn't hold up an uninstall.
	leaving bool
}

// Command returns the context in which to carry out or try a command, if all that
// it names is in scope. It writes nothing.
func (s *Scope) Command(ctx context.Context, cmd *modulev1.Command) (context.Context, error) {
	release := cmd.GetRelease()
	ctx, err := s.Act(ctx, release, cmd.GetCaller())
	if err != nil || s.closedBy() == "" {
		return ctx, err
	}
	if named := cmd.GetRevision().GetRelease(); named != nil && (named.GetNamespace() != release.GetNamespace() || named.GetName() != release.GetName()) {
		return nil, denied("the command for %s has a revision of %s, which an agent with %s refuses", describe(release), describe(named), s.closedBy())
	}
	if set := cmd.GetRevision().GetLabels(); !s.Selects(set) {
		return nil, denied("the labels %q of %s don't match the agent's --release-selector %q: pass --labels that do", labels.Set(set), describe(release), s.selector)
	}
	if err := s.Release(ctx, release); err != nil {
		return nil, err
	}
	return ctx, s.admit(ctx, release, targetsOf(cmd))
}

// Status is Command for a request for the state of objects.
func (s *Scope) Status(ctx context.Context, req *modulev1.StatusRequest) (context.Context, error) {
	ctx, err := s.Act(ctx, req.GetRelease(), req.GetCaller())
	if err != nil || s.closedBy() == "" {
		return ctx, err
	}
	if err := s.Release(ctx, req.GetRelease()); err != nil {
		return nil, err
	}
	return ctx, s.admit(ctx, req.GetRelease(), itemTargets(req.GetObjects(), false))
}

func itemTargets(inventory *modulev1.Inventory, leaving bool) (targets []target) {
	for _, item := range inventory.GetItems() {
		targets = append(targets, target{id: manifest.IDOf(item.GetRef()), version: item.GetVersion(), leaving: leaving})
	}
	return targets
}

func targetsOf(cmd *modulev1.Command) []target {
	targets := itemTargets(cmd.GetInventory(), true)
	for _, step := range cmd.GetPlan().GetSteps() {
		objects := slices.Clone(step.GetApply().GetObjects())
		for _, hook := range step.GetHooks().GetHooks() {
			objects = append(objects, hook.GetObjects()...)
		}
		// A CRD that the cluster has is left alone. For one that it lacks, the check
		// step meets the scope when it tries to read it.
		for _, object := range slices.Concat(step.GetCrds().GetCreate(), step.GetCrds().GetCompare()) {
			if !manifest.IDOf(object.GetRef()).IsCRD() || step.GetCrds().GetUpgrade() {
				objects = append(objects, object)
			}
		}
		for _, object := range objects {
			targets = append(targets, target{id: manifest.IDOf(object.GetRef()), version: object.GetVersion(), object: object})
		}
		for _, ref := range step.GetRestart().GetWorkloads() {
			targets = append(targets, target{id: manifest.IDOf(ref)})
		}
		for _, tier := range step.GetPrune().GetTiers() {
			targets = append(targets, itemTargets(tier, true)...)
		}
	}
	return targets
}

func (s *Scope) admit(ctx context.Context, release *flotillav1.ReleaseRef, targets []target) error {
	discovery, err := s.kube.Discover(ctx)
	if err != nil {
		return err
	}
	var addresses []live.Address
	for _, t := range targets {
		resource, unserved := discovery.ResolveAny(t.id.GroupKind, t.version)
		// The cluster knows better than the ref whether a kind has a namespace.
		id, at := t.id, live.At(resource, t.id)
		if unserved == nil {
			id = at.ID()
		}
		if err := cmp.Or(s.place(id), s.bookkeeping(id), s.consistent(t)); err != nil {
			return err
		}
		switch {
		case s.selector == nil, t.leaving, id.Name == "", errors.Is(unserved, kube.ErrNotServed):
		case unserved != nil:
			return unserved
		default:
			addresses = append(addresses, at)
		}
	}
	seen, err := live.Survey(ctx, s.kube, concurrency, addresses)
	judge := s.judge(release)
	for _, at := range addresses {
		if err = cmp.Or(err, seen[at].Err); err == nil && seen[at].Meta != nil {
			err = judge.object(ctx, at.ID(), seen[at].Meta)
		}
	}
	return err
}

// place refuses an object by where it is. To delete the module's namespace would
// be to delete all in it.
func (s *Scope) place(id manifest.ID) error {
	if id.Group == "" && id.Kind == "Namespace" && id.Name == s.journals.Namespace {
		return s.Namespace(id.Name, id.String())
	}
	return s.Namespace(id.Namespace, id.String())
}

// consistent refuses content that is not the object that was checked.
func (s *Scope) consistent(t target) error {
	if t.object == nil {
		return nil
	}
	content, err := manifest.Decode(t.object.GetContent().GetData())
	if err != nil || manifest.IDOf(content.Ref()) != t.id {
		return denied("the content of %s is not that object's, which an agent with %s refuses", t.id, s.closedBy())
	}
	// The name that is made from this is not known yet.
	if id := t.id; id.Name == "" {
		id.Name = content.GetGenerateName()
		return s.bookkeeping(id)
	}
	return nil
}
