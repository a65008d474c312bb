package installer

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Ensure installs what is not installed. Of an installation that exists it only
// puts back missing objects, and fails with problem.Exists if the options ask
// for other settings. It doesn't wait for Pods, but does for the address of a
// load balancer, which the server must know.
func (i *Installation) Ensure(ctx context.Context) (Result, error) {
	h, err := i.history(ctx)
	if err != nil {
		return Result{}, err
	}
	if !h.deployed() {
		return i.Upgrade(ctx)
	}
	d, err := i.render(ctx, h, i.options.Values)
	if err != nil {
		return Result{}, err
	}
	keys, err := differences(h.content, d.content.GetValues())
	if err != nil {
		return Result{}, err
	}
	if len(keys) > 0 {
		return Result{}, problem.New(problem.Exists, "%s is installed with other settings (%s), and was left as it is", i, strings.Join(keys, ", "))
	}
	result, err := i.restore(ctx, h, cmp.Or(d.settings.Image.Tag, strings.ReplaceAll(h.base.GetChart().GetAppVersion(), "+", "_")))
	if err != nil {
		return result, err
	}
	return i.advertise(ctx, d.settings, result)
}

// Upgrade is Ensure that also moves an installation to this version's chart and
// to the options' settings, and undoes changes to its objects. The image's tag
// becomes this version unless one was ever given. Settings that are not given
// again stay, but an agent gets no new binding outside its namespace unless the
// options themselves have the value "namespaces" or "impersonateUsers".
func (i *Installation) Upgrade(ctx context.Context) (Result, error) {
	result, s, err := i.change(ctx, i.options.Values)
	if err != nil {
		return result, err
	}
	return i.advertise(ctx, s, result)
}

func (i *Installation) change(ctx context.Context, values map[string]any) (Result, settings, error) {
	h, err := i.history(ctx)
	if err != nil {
		return Result{}, settings{}, err
	}
	d, err := i.render(ctx, h, values)
	if err != nil {
		return Result{}, settings{}, err
	}
	if err := i.prepare(ctx, h, d); err != nil {
		return Result{}, d.settings, err
	}
	unwanted, err := i.unwanted(ctx, h, d)
	if err != nil {
		return Result{}, d.settings, err
	}
	next := d
	if h.settled() && h.content.GetManifest() == d.content.GetManifest() && bytes.Equal(h.content.GetValues(), d.content.GetValues()) {
		next = nil
	}
	result, err := i.apply(ctx, h, next, d.objects, unwanted)
	return result, d.settings, err
}

// restore creates the deployed revision's missing objects, with its image's tag.
// They are rendered anew, as a record could hold anything.
func (i *Installation) restore(ctx context.Context, h history, tag string) (Result, error) {
	recorded, err := i.objectsOf(h.content)
	if err != nil {
		return Result{}, err
	}
	statuses, err := i.survey(ctx, recorded)
	if err != nil {
		return Result{}, err
	}
	d, err := i.render(ctx, h, with(nil, "image", "tag", tag))
	if err != nil {
		return Result{}, err
	}
	d.objects = slices.DeleteFunc(d.objects, func(o *manifest.Object) bool {
		return !slices.ContainsFunc(statuses, func(s *flotillav1.ObjectStatus) bool {
			return s.GetHealth() == flotillav1.Health_HEALTH_MISSING && manifest.IDOf(s.GetRef()) == manifest.IDOf(o.Ref())
		})
	})
	if err := i.prepare(ctx, h, d); err != nil || len(d.objects) == 0 {
		return Result{Revision: h.base.GetNumber()}, err
	}
	return i.apply(ctx, h, nil, d.objects, nil)
}
