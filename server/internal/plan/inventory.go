package plan

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// Union returns every item of the inventories once. Where they have the same
// object, the later inventory's item stands.
func Union(inventories ...*modulev1.Inventory) *modulev1.Inventory {
	union := &modulev1.Inventory{}
	position := map[manifest.ID]int{}
	for _, inventory := range inventories {
		for _, item := range inventory.GetItems() {
			id := manifest.IDOf(item.GetRef())
			if i, seen := position[id]; seen {
				union.Items[i] = item
				continue
			}
			position[id] = len(union.GetItems())
			union.Items = append(union.Items, item)
		}
	}
	return union
}

// Unknown returns the inventory without what it knows of each object's state.
func Unknown(inventory *modulev1.Inventory) *modulev1.Inventory {
	unknown := &modulev1.Inventory{}
	for _, item := range inventory.GetItems() {
		unknown.Items = append(unknown.Items, &modulev1.Item{Ref: item.GetRef(), Version: item.GetVersion(), Tentative: item.GetTentative()})
	}
	return unknown
}

// Listed returns an inventory of the objects in a manifest, in an unknown
// state. Unlike Make, it accepts kinds that the cluster no longer serves.
func Listed(text string, release *flotillav1.ReleaseRef, capabilities *modulev1.Capabilities) (*modulev1.Inventory, error) {
	objects, err := manifest.Parse(text, "the manifest")
	if err != nil {
		return nil, err
	}
	kinds := kindsOf(capabilities)
	inventory := &modulev1.Inventory{}
	for _, o := range objects {
		kinds.modernize(o)
		if ref := o.Ref(); ref.GetName() != "" {
			ref.Namespace = kinds.namespace(ref, release.GetNamespace())
			inventory.Items = append(inventory.Items, &modulev1.Item{Ref: ref, Version: o.GroupVersionKind().Version})
		}
	}
	return Union(inventory), nil
}

// account works out the output's inventories, and returns the items to prune.
func (p *planner) account(objects []*modulev1.Object, hooks []hook) (unwanted []*modulev1.Item) {
	wanted := make(map[manifest.ID]bool, len(objects))
	// Deleting one of these would take wanted objects with it.
	containers := map[manifest.ID]bool{{GroupKind: namespaceKind, Name: p.Release.GetNamespace()}: true}
	for _, o := range objects {
		wanted[manifest.IDOf(o.GetRef())] = true
		containers[manifest.ID{GroupKind: namespaceKind, Name: o.GetRef().GetNamespace()}] = true
	}
	// These have lives of their own, so the inventory lets go of them.
	exempt := map[manifest.ID]bool{}
	for _, ref := range p.Content.GetCrds() {
		exempt[manifest.IDOf(ref)] = true
	}
	for _, h := range hooks {
		for _, o := range h.GetObjects() {
			exempt[manifest.IDOf(o.GetRef())] = true
		}
	}

	before := &modulev1.Inventory{}
	applied := map[manifest.ID]*modulev1.Item{}
	for _, item := range p.out.Before.GetItems() {
		switch id := manifest.IDOf(item.GetRef()); {
		case wanted[id]:
			applied[id] = item
		case exempt[id]:
			continue
		case containers[id]:
			p.warn("%s is no longer in the chart, but is left in place because the release still lives in it", id)
			continue
		default:
			unwanted = append(unwanted, item)
		}
		before.Items = append(before.Items, item)
	}

	changing := &modulev1.Inventory{}
	for _, o := range objects {
		if id := manifest.IDOf(o.GetRef()); id.Name != "" && applied[id].GetDigest() != o.GetContent().GetDigest() {
			tentative := applied[id] == nil || applied[id].GetTentative()
			changing.Items = append(changing.Items, &modulev1.Item{Ref: o.GetRef(), Version: o.GetVersion(), Tentative: tentative})
		}
	}
	p.out.Before, p.out.Grown = before, Union(before, changing)
	return unwanted
}

var namespaceKind = schema.GroupKind{Kind: "Namespace"}
