package execute

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/compare"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
)

// forecast is a dry run that compares, after its checks.
type forecast struct {
	*run
	// found has a diff for each object of the plan, for one goroutine to fill in.
	found map[*modulev1.Object]*flotillav1.ObjectDiff
	pairs map[*entry]compare.Pair
	// triable has the entries whose refusal would mean something.
	triable map[*entry]bool
}

func (r *run) foretellDiffs(ctx context.Context) (err error) {
	f := &forecast{run: r, found: map[*modulev1.Object]*flotillav1.ObjectDiff{}, triable: map[*entry]bool{}}
	for _, e := range r.entries {
		f.found[e.object] = &flotillav1.ObjectDiff{Ref: e.object.GetRef(), Action: unchanged}
	}
	for _, d := range r.folder {
		f.found[d.object] = &flotillav1.ObjectDiff{Ref: d.object.GetRef(), Action: d.action}
	}
	drift := r.cmd.GetCompare().GetDrift()
	pending := func() []*entry {
		return slices.DeleteFunc(slices.Clone(r.entries), func(e *entry) bool { return !r.pending(e) })
	}
	read := r.entries
	if drift {
		read = pending()
	}
	if f.pairs, err = r.pairs(ctx, read); err != nil {
		return err
	}
	// An edit since the survey is in the basis, so it must be in the diffs too.
	for e, pair := range f.pairs {
		if pair.Live == nil {
			e.Meta = nil
		} else if pair.Live.GetResourceVersion() != e.Meta.ResourceVersion {
			e.Meta = meta.AsPartialObjectMetadata(pair.Live)
		}
	}
	if err := r.admitAll(read); err != nil {
		return err
	}
	for _, e := range r.triable(r.entries) {
		f.triable[e] = true
	}
	if err := parallel.Together(ctx, r.Concurrency, r.folder, f.definition); err != nil {
		return err
	}
	if err := parallel.Together(ctx, r.Concurrency, pending(), f.entry); err != nil {
		return err
	}
	leftovers, err := r.look(ctx, r.unwanted())
	if err != nil {
		return err
	}
	if f.collect(leftovers); drift {
		return nil
	}
	return r.findBasis(f.pairs, leftovers)
}

func (f *forecast) definition(ctx context.Context, d *definition) error {
	if d.action == unchanged {
		return nil
	}
	pair, err := f.pair(d.object, nil)
	if err != nil || d.action == created {
		f.found[d.object].Fields = pair.Estimate()
		return err
	}
	request, err := f.requestOf(ctx, d)
	if err == nil {
		pair.Live, err = live.Whole(ctx, f.Kube, request.Address)
	}
	if err != nil {
		return err
	}
	return f.try(ctx, pair, request, true)
}

func (f *forecast) entry(ctx context.Context, e *entry) error {
	diff, pair := f.found[e.object], f.pairs[e]
	if drift := f.cmd.GetCompare().GetDrift(); drift && pair.Live == nil {
		diff.Action = created
		return nil
	} else if drift && pair.Untouched() {
		return nil
	}
	// One that exists is tried even so, as its CRD or namespace may not really change.
	if !f.triable[e] && (pair.Live == nil || e.at.Resource.Version != e.object.GetVersion()) {
		diff.Action, diff.Fields, diff.Detail = updated, pair.Estimate(), untried(e)
		if pair.Live == nil {
			diff.Action = created
		}
		return nil
	}
	request, err := f.request(ctx, e)
	if err != nil {
		return err
	}
	return f.try(ctx, pair, request, f.triable[e])
}

// untried says why Kubernetes can't be asked about an entry.
func untried(e *entry) string {
	if e.at.Resource.Version == e.object.GetVersion() {
		return "not checked by Kubernetes: its namespace or CRD is yet to be applied"
	}
	return "not checked by Kubernetes, which does not serve its kind and version yet"
}

func (f *forecast) try(ctx context.Context, pair compare.Pair, request apply.Request, warn bool) (err error) {
	diff := f.found[request.Object]
	var outcome apply.Outcome
	if pair.Live == nil {
		// What the cluster would allocate is left out, as the real write gets other values.
		_, err = f.writer.Try(ctx, request)
		diff.Action, diff.Fields = created, pair.Estimate()
	} else if outcome, diff.Fields, err = pair.Try(ctx, f.writer, request); err == nil {
		diff.Action = outcome.Action
		f.report.note(request.ID(), &flotillav1.ObjectResult{FieldsTaken: outcome.Taken})
	} else {
		diff.Action = updated
	}
	if err == nil || parallel.Interrupted(err) {
		return err
	}
	if warn && telling(err) {
		f.report.warn("%v", err)
	}
	diff.Detail = valid("Kubernetes refused the dry run: " + err.Error())
	return nil
}

// collect puts the diffs in the plan's order, and notes each as the result of its object.
func (f *forecast) collect(leftovers []*leftover) {
	add := func(id manifest.ID, diff *flotillav1.ObjectDiff) {
		if diff.GetAction() == updated && len(diff.GetFields()) == 0 {
			diff.Action, diff.Detail = unchanged, ""
		}
		f.report.note(id, &flotillav1.ObjectResult{Action: diff.GetAction(), Detail: diff.GetDetail()})
		if _, ignored := objectdiff.Ignored(f.cmd.GetCompare().GetIgnore(), diff.GetRef()); !ignored && diff.GetAction() != unchanged {
			f.diffs = append(f.diffs, diff)
		}
	}
	for _, step := range f.steps {
		if own := namespaceAt(f.cmd.GetRelease().GetNamespace()).ID(); step.GetCreateNamespace() != nil && f.missing[own.Name] {
			add(own, &flotillav1.ObjectDiff{Ref: live.Ref(own), Action: created})
		}
		for _, object := range step.GetCrds().GetCreate() {
			add(manifest.IDOf(object.GetRef()), f.found[object])
		}
		for _, e := range f.tiers[step.GetApply()] {
			add(e.id, f.found[e.object])
		}
		for _, ref := range step.GetRestart().GetWorkloads() {
			if id := manifest.IDOf(ref); f.report.action(id) == unchanged {
				add(id, &flotillav1.ObjectDiff{Ref: ref, Action: restarted})
			} else {
				f.alsoRestarted(id)
			}
		}
		for _, tier := range step.GetPrune().GetTiers() {
			for _, l := range leftovers[:len(tier.GetItems())] {
				if verdict := f.verdict(l); l.Meta != nil || l.Err != nil {
					add(l.id, &flotillav1.ObjectDiff{Ref: live.Ref(l.id), Action: verdict.GetAction(), Detail: valid(verdict.GetDetail())})
				}
			}
			leftovers = leftovers[len(tier.GetItems()):]
		}
	}
}

// alsoRestarted marks a workload whose update would by itself leave its Pods running.
func (f *forecast) alsoRestarted(id manifest.ID) {
	ofPods := func(field *flotillav1.FieldDiff) bool { return strings.HasPrefix(field.GetPath(), "spec.template.") }
	for _, diff := range f.diffs {
		if manifest.IDOf(diff.GetRef()) == id && diff.GetAction() == updated && !slices.ContainsFunc(diff.GetFields(), ofPods) {
			diff.Action = restarted
			f.report.note(id, &flotillav1.ObjectResult{Action: restarted})
		}
	}
}
