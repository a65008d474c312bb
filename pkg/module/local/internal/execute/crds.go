package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
)

// definition is an object of the chart's crds/ folder, which need not be a CRD.
type definition struct {
	id      manifest.ID
	object  *modulev1.Object
	create  bool
	upgrade bool

	meta        *live.Meta
	established bool
	// recalled is set if an earlier comparison still holds.
	recalled *likeness
	// action is what is to be done.
	action flotillav1.Action
}

// readFolder decides what to do with each object of crds/.
func (r *run) readFolder(ctx context.Context) error {
	for _, step := range r.steps {
		crds := step.GetCrds()
		for i, object := range slices.Concat(crds.GetCreate(), crds.GetCompare()) {
			create := i < len(crds.GetCreate())
			r.folder = append(r.folder, &definition{
				id: manifest.IDOf(object.GetRef()), object: object, create: create, upgrade: create && crds.GetUpgrade(), action: unchanged,
			})
		}
	}
	r.recall(ctx)
	return parallel.Together(ctx, r.Concurrency, r.folder, func(ctx context.Context, d *definition) error {
		differs, err := r.compare(ctx, d)
		switch {
		case parallel.Interrupted(err), err != nil && d.create:
			return err
		case err != nil:
			r.report.warn("%s in crds/ was not compared with the cluster's: %v", d.id, err)
		case d.meta == nil && d.create:
			d.action = created
		case d.meta == nil:
			r.report.warn("%s is in the chart's crds/ but not in the cluster: pass --upgrade-crds to create it", d.id)
		case differs && d.upgrade:
			d.action = updated
		case differs:
			r.report.warn("%s in the chart's crds/ differs from the cluster's, which is left as it is: pass --upgrade-crds to update it", d.id)
		}
		return nil
	})
}

func (r *run) requestOf(ctx context.Context, d *definition) (apply.Request, error) {
	resource, err := r.Kube.Resolve(ctx, d.id.GroupKind, d.object.GetVersion())
	if err != nil {
		return apply.Request{}, fmt.Errorf("%s: %s: %w", d.object.GetSource(), d.id, err)
	}
	options := r.cmd.GetOptions()
	return apply.Request{
		Address: live.At(resource, d.id), Object: d.object, Live: d.meta,
		Options: &flotillav1.ApplyOptions{SkipValidation: options.GetSkipValidation(), RefuseConflicts: options.GetRefuseConflicts()},
	}, nil
}

// compare reads the live object, and reports whether the chart's differs.
func (r *run) compare(ctx context.Context, d *definition) (differs bool, err error) {
	if d.recalled != nil {
		d.established = d.recalled.established
		return !d.recalled.same, nil
	}
	request, err := r.requestOf(ctx, d)
	if errors.Is(err, kube.ErrNotServed) && !d.id.IsCRD() {
		return true, nil
	}
	if err != nil {
		return true, err
	}
	if !d.id.IsCRD() {
		if d.meta, err = live.Get(ctx, r.Kube, request.Address); d.meta == nil {
			return true, err
		}
		request.Live = d.meta
		if differs, err = r.writer.Differs(ctx, request); parallel.Interrupted(err) {
			return true, err
		}
		return differs, nil
	}

	found, err := r.liken(ctx, d, request.Address)
	switch {
	case apierrors.IsNotFound(err):
		return true, nil
	case apierrors.IsForbidden(err) && !d.upgrade:
		return r.compareUnread(ctx, d, err)
	case err != nil:
		return true, kube.Problem(err, "reading %s", d.id)
	}
	d.established = found.established
	return !found.same, nil
}

// compareUnread is for a CRD that may not be read. One whose kind is served was
// installed by somebody who may, and is taken to be right.
func (r *run) compareUnread(ctx context.Context, d *definition, refusal error) (differs bool, err error) {
	discovery, err := r.Kube.Discover(ctx)
	if err != nil {
		return true, err
	}
	if !discovery.Has(schema.ParseGroupResource(d.id.Name)) {
		return true, fmt.Errorf("%w; have the cluster's administrator install it, or pass --skip-crds", kube.Problem(refusal, "installing %s", d.id))
	}
	d.meta, d.established = &live.Meta{}, true
	return false, nil
}

// installCRDs writes the CRDs first, as the folder's other objects may be of their kinds.
func (r *run) installCRDs(ctx context.Context, name string) error {
	var crds, others []*definition
	var awaited []string
	for _, d := range r.folder {
		if d.id.IsCRD() && d.create && (d.action != unchanged || !d.established) {
			awaited = append(awaited, d.id.Name)
		}
		if d.action != unchanged && d.id.IsCRD() {
			crds = append(crds, d)
		} else if d.action != unchanged {
			others = append(others, d)
		}
	}
	r.report.step(name, len(crds)+len(others))
	if err := parallel.Together(ctx, r.Concurrency, crds, r.define); err != nil {
		return err
	}
	if len(awaited) > 0 {
		if _, err := r.waiter.Established(ctx, awaited); err != nil {
			return err
		}
	}
	return parallel.Together(ctx, 1, others, r.define)
}

var errAppeared = errors.New("another release created it first")

func (r *run) define(ctx context.Context, d *definition) error {
	request, err := r.requestOf(ctx, d)
	if err != nil {
		return err
	}
	if !d.upgrade {
		request.Admit = func(*live.Meta) error { return errAppeared }
	}
	outcome, err := r.writer.Apply(ctx, request)
	switch {
	case errors.Is(err, errAppeared):
		r.report.announce(d.id, &flotillav1.ObjectResult{Action: unchanged})
		return nil
	case err == nil:
		r.report.announce(d.id, &flotillav1.ObjectResult{Action: outcome.Action, FieldsTaken: outcome.Taken})
	case !parallel.Interrupted(err):
		r.report.announce(d.id, &flotillav1.ObjectResult{Action: failed, Detail: err.Error()})
	}
	return err
}
