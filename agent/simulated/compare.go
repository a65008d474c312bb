package simulated

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// contents has each object that a cluster was given, once for the whole fleet.
type contents struct{ byDigest sync.Map }

// keep returns the content's digest.
func (c *contents) keep(content *modulev1.Content) string {
	kept, _ := c.byDigest.LoadOrStore(content.GetDigest(), content)
	return kept.(*modulev1.Content).GetDigest()
}

// data returns nil for an object that is absent.
func (c *contents) data(digest string) []byte {
	kept, _ := c.byDigest.Load(digest)
	content, _ := kept.(*modulev1.Content)
	return content.GetData()
}

// DryRun compares the plan's objects with those last applied, which nobody else changes.
func (c *cluster) DryRun(_ context.Context, cmd *modulev1.Command) (*modulev1.Result, error) {
	r, compare, result := c.find(cmd.GetRelease()), cmd.GetCompare(), &modulev1.Result{}
	if compare != nil && !compare.GetDrift() {
		result.Basis = &modulev1.Basis{}
	}
	for _, step := range cmd.GetPlan().GetSteps() {
		for _, object := range step.GetApply().GetObjects() {
			live, action := r.live(object.GetRef()), r.action(object)
			if result.Basis != nil {
				result.Basis.Entries = append(result.Basis.Entries, &modulev1.BasisEntry{Ref: object.GetRef(), Digest: live})
			}
			if action == flotillav1.Action_ACTION_UNCHANGED {
				result.Unchanged++
				continue
			}
			result.Objects = append(result.Objects, &flotillav1.ObjectResult{Ref: object.GetRef(), Action: action})
			if compare == nil || compare.GetBasisOnly() {
				continue
			}
			fields, err := diff(c.contents.data(live), object.GetContent().GetData())
			if err != nil {
				return nil, err
			}
			result.Diffs = append(result.Diffs, &flotillav1.ObjectDiff{Ref: object.GetRef(), Action: action, Fields: fields})
		}
	}
	return result, nil
}

func diff(live, wanted []byte) ([]*flotillav1.FieldDiff, error) {
	var before, after map[string]any
	if err := json.Unmarshal(wanted, &after); err != nil || live == nil {
		return objectdiff.Fields(nil, after), err
	}
	err := json.Unmarshal(live, &before)
	return objectdiff.Fields(before, after), err
}
