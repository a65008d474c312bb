package draft

import (
	"context"
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/values"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
)

// Under returns the request as made under a mandate. Only such a one can be drafted.
func (r Request) Under(mandate *storev1.Mandate) Request {
	r.Gate = confine.NewGate(mandate, r.Release)
	return r
}

// Reach returns the namespaces, besides the release's, that the draft has touched.
func (d *Draft) Reach() []string { return d.req.Gate.Touched() }

// confine refuses a plan that goes beyond the mandate, and notes how far a new
// revision reaches. That includes hooks that are not due, since a user with
// wider rights may set them off.
func (d *Draft) confine(out *plan.Output) error {
	gate, scopes := d.req.Gate, confine.ScopesOf(d.capabilities())
	objects := out.Hooks
	for _, step := range out.Plan.GetSteps() {
		if _, err := gate.PassObjects(scopes, slices.Concat(step.GetCrds().GetCreate(), step.GetCrds().GetCompare()),
			"have a deployer of the whole cluster install crds/, and add --skip-crds"); err != nil {
			return err
		}
		for _, tier := range step.GetPrune().GetTiers() {
			if err := gate.PassInventory(scopes, tier); err != nil {
				return err
			}
		}
		for _, hook := range step.GetHooks().GetHooks() {
			objects = append(objects, hook.GetObjects()...)
		}
		objects = append(objects, step.GetApply().GetObjects()...)
	}
	homes, err := gate.PassObjects(scopes, objects, "leave it out, or ask a deployer of the whole cluster")
	if err != nil || d.Verb == flotillav1.Verb_VERB_SYNC {
		return err
	}
	if d.revises() {
		d.Revision.Reach = confine.Beyond(d.req.Release, homes, d.read, d.valuesRead)
	}
	return gate.PassInventory(scopes, out.Before)
}

// confineNamespace lets --create-namespace through for a user who may not create
// one only if there is nothing to create.
func (d *Draft) confineNamespace(ctx context.Context) error {
	if !d.input.CreateNamespace || !confine.Limited(d.req.Gate.Mandate()) {
		return nil
	}
	name := d.req.Release.GetNamespace()
	found, err := d.lookups().Lookup(ctx, &modulev1.LookupRequest{ApiVersion: "v1", Kind: "Namespace", Name: name})
	if err != nil {
		return err
	}
	if len(found.GetJson()) == 0 {
		return d.req.Gate.Pass([]string{confine.Cluster}, "creating namespace %s needs the whole cluster: have it created, and leave out --create-namespace", name)
	}
	d.input.CreateNamespace = false
	return nil
}

func (d *Draft) lookups() *confine.Lookups {
	return d.req.Gate.Lookups(d.situation.Cluster, d.capabilities(), d.caller)
}

// presumeLookups stands in for the lookups behind a post-renderer's input, which
// an earlier call made.
func (d *Draft) presumeLookups() error {
	d.read = d.req.Gate.Mandate().GetNamespaces()
	if len(d.read) == 0 {
		d.read = []string{confine.Cluster}
	}
	return d.req.Gate.Pass(d.read, "the post-renderer's output may hold data from elsewhere")
}

// carryValues checks the values that an upgrade keeps of the current revision, if it keeps any.
func (d *Draft) carryValues(current *storev1.Revision, mode flotillav1.ValuesMode) error {
	// Values that can't be decoded fail the rendering.
	if given, _ := values.Decode(d.req.Chart.GetValues()); len(given) > 0 && mode == flotillav1.ValuesMode_VALUES_MODE_UNSPECIFIED {
		return nil
	}
	from := current.GetValuesReach()
	if current.GetAuthor() == nil {
		from = confine.Reach(current)
	}
	d.valuesRead = confine.Beyond(d.req.Release, d.valuesRead, from)
	return d.req.Gate.Pass(from, "the values of revision %d were read from elsewhere: add --reset-values", current.GetSummary().GetNumber())
}

// copyFrom checks a stored revision whose content becomes the new one's.
func (d *Draft) copyFrom(source *storev1.Revision) error {
	d.read, d.valuesRead = confine.Reach(source), confine.Beyond(d.req.Release, d.valuesRead, source.GetValuesReach())
	return d.req.Gate.PassRevision(source)
}

// vouch makes an adopted revision the work of who adopts it.
func (d *Draft) vouch(ctx context.Context, latest *storev1.Revision) error {
	inventory, err := d.ledger.Inventory(ctx, d.history())
	if err != nil {
		return err
	}
	if err := d.req.Gate.PassInventory(confine.ScopesOf(d.capabilities()), inventory); err != nil {
		return err
	}
	if latest.GetUnvouched() {
		latest.Author, latest.Unvouched = d.author(), false
	}
	return nil
}

func (d *Draft) author() *storev1.Mandate {
	return &storev1.Mandate{User: d.caller.GetUser(), Groups: d.caller.GetGroups(), Namespaces: d.req.Gate.Mandate().GetNamespaces()}
}
