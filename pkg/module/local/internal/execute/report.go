package execute

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
)

const (
	created   = flotillav1.Action_ACTION_CREATED
	updated   = flotillav1.Action_ACTION_UPDATED
	unchanged = flotillav1.Action_ACTION_UNCHANGED
	deleted   = flotillav1.Action_ACTION_DELETED
	kept      = flotillav1.Action_ACTION_KEPT
	restarted = flotillav1.Action_ACTION_RESTARTED
	failed    = flotillav1.Action_ACTION_FAILED

	maxWarnings = 100
)

// report collects a command's result, and sends events as it does. It is safe
// for concurrent use.
type report struct {
	events module.Events

	mu        sync.Mutex
	inventory map[manifest.ID]*modulev1.Item
	objects   map[manifest.ID]*flotillav1.ObjectResult
	warnings  []string
}

func newReport(inventory *modulev1.Inventory, events module.Events) *report {
	r := &report{events: events, inventory: map[manifest.ID]*modulev1.Item{}, objects: map[manifest.ID]*flotillav1.ObjectResult{}}
	for _, item := range inventory.GetItems() {
		r.inventory[manifest.IDOf(item.GetRef())] = item
	}
	return r
}

// send passes an event on. A warning is also kept, and is not repeated.
func (r *report) send(event *flotillav1.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if warning := event.GetWarning(); warning != "" {
		if len(r.warnings) > maxWarnings || slices.Contains(r.warnings, warning) {
			return
		}
		if len(r.warnings) == maxWarnings {
			event.Detail = &flotillav1.Event_Warning{Warning: fmt.Sprintf("further warnings are left out, past the limit of %d", maxWarnings)}
		}
		r.warnings = append(r.warnings, event.GetWarning())
	}
	if r.events != nil {
		event.Time = timestamppb.Now()
		r.events(event)
	}
}

func (r *report) warn(format string, args ...any) {
	r.send(&flotillav1.Event{Detail: &flotillav1.Event_Warning{Warning: valid(fmt.Sprintf(format, args...))}})
}

// valid makes text from the cluster fit for a message, which must be UTF-8.
func valid(text string) string { return strings.ToValidUTF8(text, "?") }

func (r *report) step(name string, total int) {
	r.send(&flotillav1.Event{Detail: &flotillav1.Event_Step{Step: &flotillav1.StepStarted{Name: name, Total: int32(total)}}})
}

// note records what happened to an object, in place of anything recorded before.
func (r *report) note(id manifest.ID, result *flotillav1.ObjectResult) {
	result.Ref, result.Detail = live.Ref(id), valid(result.GetDetail())
	r.mu.Lock()
	defer r.mu.Unlock()
	result.FieldsTaken = slices.Concat(r.objects[id].GetFieldsTaken(), result.GetFieldsTaken())
	r.objects[id] = result
}

// announce is note with an event.
func (r *report) announce(id manifest.ID, result *flotillav1.ObjectResult) {
	r.note(id, result)
	r.send(&flotillav1.Event{Detail: &flotillav1.Event_Object{Object: proto.CloneOf(result)}})
}

func (r *report) action(id manifest.ID) flotillav1.Action {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.objects[id].GetAction()
}

func (r *report) noted(id manifest.ID) bool {
	return r.action(id) != flotillav1.Action_ACTION_UNSPECIFIED
}

// track sets an object's entry in the inventory or, given nil, removes it.
func (r *report) track(id manifest.ID, item *modulev1.Item) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inventory[id] = item; item == nil {
		delete(r.inventory, id)
	}
}

func (r *report) tracked(id manifest.ID) *modulev1.Item {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.inventory[id]
}

// result lists objects in the order of their identities, so that the same
// inventory always has the same digest.
func (r *report) result() *modulev1.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := &modulev1.Result{Inventory: &modulev1.Inventory{Items: sorted(r.inventory)}, Warnings: slices.Clone(r.warnings)}
	for _, object := range sorted(r.objects) {
		if object.GetAction() == unchanged {
			result.Unchanged++
		} else {
			result.Objects = append(result.Objects, object)
		}
	}
	return result
}

func sorted[T any](byID map[manifest.ID]T) []T {
	ids := slices.SortedFunc(maps.Keys(byID), func(a, b manifest.ID) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	values := make([]T, len(ids))
	for i, id := range ids {
		values[i] = byID[id]
	}
	return values
}
