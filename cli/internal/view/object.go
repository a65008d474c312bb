package view

import (
	"fmt"
	"strings"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
)

// objectRef is an object's identity in JSON.
type objectRef struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func refOf(ref *flotillav1.ObjectRef) objectRef {
	return objectRef{Group: ref.GetGroup(), Kind: ref.GetKind(), Namespace: ref.GetNamespace(), Name: ref.GetName()}
}

type objectResult struct {
	objectRef
	Action      string   `json:"action"`
	Detail      string   `json:"detail,omitempty"`
	FieldsTaken []string `json:"fieldsTaken,omitempty"`
}

func resultOf(o *flotillav1.ObjectResult) objectResult {
	return objectResult{refOf(o.GetRef()), present.Word(o.GetAction()), o.GetDetail(), o.GetFieldsTaken()}
}

// describe says what was done to an object, in indented lines.
func describe(o *flotillav1.ObjectResult) string {
	text := fmt.Sprintf("  %-9s %s", present.Word(o.GetAction()), manifest.IDOf(o.GetRef()))
	if o.GetDetail() != "" {
		text += ": " + o.GetDetail()
	}
	text = oneLine(text)
	for _, field := range o.GetFieldsTaken() {
		text += "\n    took back " + oneLine(field)
	}
	return text
}

// tally counts objects by action, as in "2 updated, 198 unchanged".
func tally(objects []*flotillav1.ObjectResult, unchanged int32) string {
	counts := map[flotillav1.Action]int32{flotillav1.Action_ACTION_UNCHANGED: unchanged}
	for _, o := range objects {
		counts[o.GetAction()]++
	}
	var parts []string
	for action := range flotillav1.Action(len(flotillav1.Action_name)) {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], present.Word(action)))
		}
	}
	return strings.Join(parts, ", ")
}

// awaited says why an object is not ready.
func awaited(o *flotillav1.ObjectStatus) string {
	why := o.GetMessage()
	if why == "" {
		why = present.Word(o.GetHealth())
	}
	return oneLine(manifest.IDOf(o.GetRef()).String() + ": " + why)
}
