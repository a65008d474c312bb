package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/ready"
)

// leftover is an object to be deleted, as it is now.
type leftover struct {
	id   manifest.ID
	item *modulev1.Item
	at   live.Address
	live.Sighting
	// going is set once its deletion has been asked for.
	going bool
}

// unwanted returns the items of the plan's Prune steps.
func (r *run) unwanted() (items []*modulev1.Item) {
	for _, step := range r.steps {
		for _, tier := range step.GetPrune().GetTiers() {
			items = append(items, tier.GetItems()...)
		}
	}
	return items
}

// look reads objects at whichever version is served now. One is taken to be gone
// only if the cluster says so, or certainly has no such kind.
func (r *run) look(ctx context.Context, items []*modulev1.Item) ([]*leftover, error) {
	if len(items) == 0 {
		return nil, nil
	}
	discovery, err := r.Kube.Discover(ctx)
	if err != nil {
		return nil, err
	}
	leftovers := make([]*leftover, len(items))
	for i, item := range items {
		leftovers[i] = &leftover{id: manifest.IDOf(item.GetRef()), item: item}
	}
	// The version last used needs no conversion webhook, but discovery may still
	// list it a moment after a CRD has dropped it. So a miss is confirmed.
	for _, preferred := range []bool{false, true} {
		var addresses []live.Address
		for _, l := range leftovers {
			version := l.item.GetVersion()
			if preferred {
				version = ""
			}
			resource, err := discovery.ResolveAny(l.id.GroupKind, version)
			if at := live.At(resource, l.id); err == nil && l.Meta == nil && at != l.at {
				l.at, addresses = at, append(addresses, at)
			} else if err != nil && !errors.Is(err, kube.ErrNotServed) {
				l.Err = fmt.Errorf("%s: %w", l.id, err)
			}
		}
		seen, err := live.Survey(ctx, r.Kube, r.Concurrency, addresses)
		if err != nil {
			return nil, err
		}
		for _, l := range leftovers {
			if sighting, ok := seen[l.at]; ok {
				l.Sighting = sighting
			}
		}
	}
	return leftovers, nil
}

// verdict says what is to become of an object.
func (r *run) verdict(l *leftover) *flotillav1.ObjectResult {
	switch {
	case l.Err != nil:
		return &flotillav1.ObjectResult{Action: failed, Detail: l.Err.Error()}
	case l.Meta == nil:
		return &flotillav1.ObjectResult{Action: deleted}
	}
	switch owner := manifest.Owner(l.Meta); {
	case owner != nil && !manifest.OwnedBy(l.Meta, r.cmd.GetRelease()):
		return &flotillav1.ObjectResult{Action: kept, Detail: fmt.Sprintf("it now belongs to release %s in namespace %s", owner.GetName(), owner.GetNamespace())}
	case r.Scope.Stamped(l.id, l.Meta.Annotations) != nil:
		return &flotillav1.ObjectResult{Action: kept, Detail: "it belongs to a release outside the agent's --release-selector"}
	case owner == nil && l.item.GetTentative():
		return &flotillav1.ObjectResult{Action: kept, Detail: "it was never the release's"}
	// Only an adopted object is the release's without the annotations that every apply sets.
	case owner == nil && l.item.GetDigest() != "":
		return &flotillav1.ObjectResult{Action: kept, Detail: "it no longer has the release's annotations"}
	case manifest.Kept(l.Meta):
		return &flotillav1.ObjectResult{Action: kept, Detail: "its resource policy is keep"}
	default:
		return &flotillav1.ObjectResult{Action: deleted}
	}
}

func (r *run) prune(ctx context.Context, name string, prune *modulev1.Prune) error {
	var items []*modulev1.Item
	for _, tier := range prune.GetTiers() {
		items = append(items, tier.GetItems()...)
	}
	r.report.step(name, len(items))
	leftovers, err := r.look(ctx, items)
	if err == nil {
		err = r.claim.Verify(ctx)
	}
	if err != nil {
		return err
	}
	var errs []error
	rest := leftovers
	for _, tier := range prune.GetTiers() {
		size := len(tier.GetItems())
		err := parallel.Together(ctx, r.Concurrency, rest[:size], func(ctx context.Context, l *leftover) error { return r.delete(ctx, l, prune) })
		if parallel.Interrupted(err) {
			return err
		}
		errs, rest = append(errs, err), rest[size:]
	}
	if prune.GetWait() {
		errs = append(errs, r.awaitGone(ctx, slices.DeleteFunc(leftovers, func(l *leftover) bool { return !l.going })))
	}
	return parallel.Join(errs...)
}

func (r *run) delete(ctx context.Context, l *leftover, prune *modulev1.Prune) error {
	result, err := r.verdict(l), l.Err
	if result.GetAction() == deleted && l.Meta != nil {
		policy := metav1.DeletePropagationBackground
		switch prune.GetCascade() {
		case flotillav1.Cascade_CASCADE_FOREGROUND:
			policy = metav1.DeletePropagationForeground
		case flotillav1.Cascade_CASCADE_ORPHAN:
			policy = metav1.DeletePropagationOrphan
		}
		if err = r.writer.Delete(ctx, l.at, l.Meta.UID, policy, true); parallel.Interrupted(err) {
			return err
		} else if err != nil {
			result = &flotillav1.ObjectResult{Action: failed, Detail: err.Error()}
		}
		l.going = err == nil
	}
	// An object that is awaited stays in the inventory until it has gone, so that
	// a repeat of the command waits for it too.
	if err == nil && (!l.going || !prune.GetWait()) {
		r.report.track(l.id, nil)
	}
	r.report.announce(l.id, result)
	return err
}

func (r *run) awaitGone(ctx context.Context, going []*leftover) error {
	if len(going) == 0 {
		return nil
	}
	targets := make([]ready.Target, len(going))
	for i, l := range going {
		targets[i] = l.at.Target(l.Meta.UID)
	}
	if err := r.wait(ctx, "gone", func(w ready.Waiter) error { return w.Gone(ctx, targets) }); err != nil {
		return err
	}
	for _, l := range going {
		r.report.track(l.id, nil)
	}
	return nil
}
