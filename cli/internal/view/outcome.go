package view

import (
	"fmt"

	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Outcome prints how far a command's operation got: as a table, the words
// that confirm a success, or the ID of an operation that has not ended.
func (p *Printer) Outcome(o *flotillav1.Operation) error {
	return p.print(p.operation(o), func(w *page) { w.outcome(o) })
}

// Outcomes is Outcome for a command that made several operations.
func (p *Printer) Outcomes(operations []*flotillav1.Operation) error {
	return p.print(each(operations, p.operation), func(w *page) {
		for _, o := range operations {
			w.outcome(o)
		}
	})
}

func (w *page) outcome(o *flotillav1.Operation) {
	switch o.GetState() {
	case flotillav1.OperationState_OPERATION_STATE_SUCCEEDED:
		if o.GetVerb() == flotillav1.Verb_VERB_UNINSTALL {
			w.kept(o.GetObjects())
		}
		w.line("%s", confirmation(o))
	case flotillav1.OperationState_OPERATION_STATE_FAILED, flotillav1.OperationState_OPERATION_STATE_CANCELLED:
		// The command's error says it.
	default:
		w.line("%s", o.GetId())
	}
}

func (w *page) kept(objects []*flotillav1.ObjectResult) {
	var list string
	for _, o := range objects {
		if o.GetAction() == flotillav1.Action_ACTION_KEPT {
			list += fmt.Sprintf("[%s] %s\n", o.GetRef().GetKind(), o.GetRef().GetName())
		}
	}
	if list != "" {
		w.line("These resources were kept:\n%s", list)
	}
}

// confirmation has Helm's words for Helm's verbs, as scripts look for them.
func confirmation(o *flotillav1.Operation) string {
	name := o.GetRelease().GetName()
	switch o.GetVerb() {
	case flotillav1.Verb_VERB_ROLLBACK:
		return "Rollback was a success!"
	case flotillav1.Verb_VERB_UNINSTALL:
		return fmt.Sprintf("release %q uninstalled", name)
	case flotillav1.Verb_VERB_ADOPT:
		return fmt.Sprintf("release %q in namespace %q adopted at revision %d", name, o.GetRelease().GetNamespace(), o.GetRevision().GetNumber())
	case flotillav1.Verb_VERB_EJECT:
		return fmt.Sprintf("release %q ejected: it is now Helm's alone", name)
	default:
		return fmt.Sprintf("%s of release %q succeeded", present.Word(o.GetVerb()), name)
	}
}
