package conceal

import (
	"google.golang.org/protobuf/proto"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Event returns an event without the secrets, which Kubernetes quotes when it
// refuses an object and a container may log.
func (s Secrets) Event(event *flotillav1.Event) *flotillav1.Event {
	if len(s) == 0 {
		return event
	}
	event = proto.CloneOf(event)
	switch detail := event.GetDetail().(type) {
	case *flotillav1.Event_Warning:
		detail.Warning = s.Mask(detail.Warning)
	case *flotillav1.Event_Object:
		detail.Object.Detail = s.Mask(detail.Object.GetDetail())
	case *flotillav1.Event_Log:
		detail.Log.Text = s.Mask(detail.Log.GetText())
	case *flotillav1.Event_Waiting:
		for _, object := range detail.Waiting.GetPending() {
			object.Message = s.Mask(object.GetMessage())
		}
	}
	return event
}

// Result is Event for the result of a command, which may be nil.
func (s Secrets) Result(result *modulev1.Result) *modulev1.Result {
	if len(s) == 0 || result == nil {
		return result
	}
	result = proto.CloneOf(result)
	if fault := result.GetProblem(); fault != nil {
		fault.Message = s.Mask(fault.GetMessage())
	}
	for _, object := range result.GetObjects() {
		object.Detail = s.Mask(object.GetDetail())
	}
	for i, warning := range result.GetWarnings() {
		result.Warnings[i] = s.Mask(warning)
	}
	return result
}
