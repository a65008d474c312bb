package plan

import (
	"slices"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// planSync applies the disturbed objects that the content has, and prunes those
// that the inventory never had.
func (p *planner) planSync() error {
	parsed, err := p.readManifest()
	if err != nil {
		return err
	}
	objects, err := p.wanted(parsed)
	if err != nil {
		return err
	}
	disturbed, known := identities(p.Disturbed), identities(p.Inventory)
	objects = slices.DeleteFunc(objects, func(o *modulev1.Object) bool { return !disturbed[manifest.IDOf(o.GetRef())] })
	for _, o := range objects {
		known[manifest.IDOf(o.GetRef())] = true
	}
	strays := slices.DeleteFunc(slices.Clone(p.Disturbed.GetItems()), func(item *modulev1.Item) bool { return known[manifest.IDOf(item.GetRef())] })

	p.add(checkStep(false))
	p.addTiers(objects)
	p.add(pruneStep(strays))
	return nil
}

func identities(inventory *modulev1.Inventory) map[manifest.ID]bool {
	ids := map[manifest.ID]bool{}
	for _, item := range inventory.GetItems() {
		ids[manifest.IDOf(item.GetRef())] = true
	}
	return ids
}
