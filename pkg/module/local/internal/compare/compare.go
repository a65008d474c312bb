// Package compare finds how a write would change a live object, and digests the
// state that this starts from.
package compare

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/flotilla-sh/flotilla/internal/objectdiff"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/apply"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/fields"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/live"
)

// rereads is how often a comparison starts again because its object has changed.
const rereads = 5

// Pair is an object as the chart wants it and as the cluster has it.
type Pair struct {
	Wanted map[string]any
	// Live is nil if the object does not exist.
	Live *unstructured.Unstructured
	// Autoscaled is set if the live replica count is to stay.
	Autoscaled bool
	// Ignored are left out of the diffs.
	Ignored []objectdiff.Path
}

func (p Pair) scaled() []objectdiff.Path {
	if !p.Autoscaled {
		return nil
	}
	replicas, _ := objectdiff.ParsePath("spec.replicas")
	return []objectdiff.Path{replicas}
}

// Try asks Kubernetes what a write would make of the live object.
func (p Pair) Try(ctx context.Context, w *apply.Writer, request apply.Request) (apply.Outcome, []*flotillav1.FieldDiff, error) {
	for try := 0; ; try++ {
		outcome, after, err := w.Foresee(ctx, request)
		if after == nil {
			return outcome, p.Estimate(), err
		}
		// What another has written between the two requests is not this write's doing.
		if after.GetResourceVersion() != p.Live.GetResourceVersion() && try < rereads {
			if p.Live, err = live.Whole(ctx, w.Kube, request.Address); p.Live == nil {
				return apply.Outcome{Action: flotillav1.Action_ACTION_CREATED}, p.Estimate(), err
			}
			if after.GetResourceVersion() != p.Live.GetResourceVersion() {
				continue
			}
		}
		return outcome, p.fields(objectdiff.Bare(p.Live.Object), objectdiff.Bare(after.Object), p.Ignored), nil
	}
}

// Estimate compares, without asking Kubernetes, the fields that the chart has or had.
func (p Pair) Estimate() []*flotillav1.FieldDiff {
	wanted := objectdiff.Bare(p.Wanted)
	if p.Live == nil {
		return objectdiff.Fields(nil, wanted)
	}
	before := objectdiff.Declared(objectdiff.Bare(p.Live.Object), wanted, fields.Applied(p.Live))
	return slices.DeleteFunc(p.fields(before, wanted, slices.Concat(p.Ignored, p.scaled())), respelt)
}

// Untouched reports whether the live object has all that the chart declares, and
// nothing from anyone else. That spares most of an adopted release a dry run.
func (p Pair) Untouched() bool {
	wanted := objectdiff.Bare(p.Wanted)
	return !fields.Shared(p.Live) && len(objectdiff.Fields(objectdiff.Declared(objectdiff.Bare(p.Live.Object), wanted), wanted)) == 0
}

// respelt reports whether Kubernetes probably stores the new value as the old one.
func respelt(field *flotillav1.FieldDiff) bool {
	if field.GetHidden() {
		return false
	}
	if field.Before == nil {
		return slices.Contains([]string{"{}", "[]", `""`, "false", "0"}, field.GetAfter())
	}
	before, errBefore := resource.ParseQuantity(strings.Trim(field.GetBefore(), `"`))
	after, errAfter := resource.ParseQuantity(strings.Trim(field.GetAfter(), `"`))
	return errBefore == nil && errAfter == nil && before.Equal(after) && strings.Contains(field.GetPath(), "resources.")
}

func (p Pair) fields(before, after map[string]any, ignored []objectdiff.Path) []*flotillav1.FieldDiff {
	diffs := objectdiff.Fields(before, objectdiff.Hold(after, before, ignored))
	if len(diffs) == 0 {
		return nil
	}
	setter := fields.Setters(p.Live)
	for _, field := range diffs {
		path, err := objectdiff.ParsePath(field.GetPath())
		if err != nil || field.Before == nil {
			continue
		}
		if entry := setter(path); entry != nil {
			field.Manager = entry.Manager
			if entry.Time != nil {
				field.Changed = timestamppb.New(entry.Time.Time)
			}
		}
	}
	return diffs
}
