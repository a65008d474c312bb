package view

import (
	"time"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	"github.com/flotilla-sh/flotilla/internal/present"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// releaseRef is a release's identity in JSON.
type releaseRef struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
}

func releaseRefOf(ref *flotillav1.ReleaseRef) releaseRef {
	return releaseRef{Name: ref.GetName(), Namespace: ref.GetNamespace(), Cluster: ref.GetCluster()}
}

type operation struct {
	ID   string `json:"id"`
	Verb string `json:"verb"`
	releaseRef
	State      string         `json:"state"`
	WaitingFor string         `json:"waitingFor,omitempty"`
	Actor      string         `json:"actor,omitempty"`
	Accepted   time.Time      `json:"accepted,omitzero"`
	Started    time.Time      `json:"started,omitzero"`
	Finished   time.Time      `json:"finished,omitzero"`
	Expires    time.Time      `json:"expires,omitzero"`
	Revision   int32          `json:"revision,omitempty"`
	Status     string         `json:"status,omitempty"`
	Objects    []objectResult `json:"objects,omitempty"`
	Unchanged  int32          `json:"unchanged,omitempty"`
	Hooks      []hookRun      `json:"hooks,omitempty"`
	Warnings   []string       `json:"warnings,omitempty"`
	Error      *failure       `json:"error,omitempty"`
}

type hookRun struct {
	Name      string    `json:"name"`
	Kind      string    `json:"kind"`
	Event     string    `json:"event"`
	Phase     string    `json:"phase"`
	Started   time.Time `json:"started,omitzero"`
	Completed time.Time `json:"completed,omitzero"`
}

type failure struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (p *Printer) operation(o *flotillav1.Operation) operation {
	shown := operation{
		ID:         o.GetId(),
		Verb:       present.Word(o.GetVerb()),
		releaseRef: releaseRefOf(o.GetRelease()),
		State:      present.Word(o.GetState()),
		WaitingFor: o.GetWaitingFor(),
		Actor:      o.GetActor(),
		Accepted:   p.time(o.GetAccepted()),
		Started:    p.time(o.GetStarted()),
		Finished:   p.time(o.GetFinished()),
		Expires:    p.time(o.GetExpires()),
		Revision:   o.GetRevision().GetNumber(),
		Objects:    each(o.GetObjects(), resultOf),
		Unchanged:  o.GetUnchanged(),
		Warnings:   o.GetWarnings(),
		Error:      failureOf(o.GetProblem()),
		Hooks: each(o.GetRevision().GetHookRuns(), func(h *flotillav1.HookRun) hookRun {
			return hookRun{h.GetName(), h.GetKind(), h.GetEvent(), present.Word(h.GetPhase()), p.time(h.GetStarted()), p.time(h.GetCompleted())}
		}),
	}
	if o.GetRevision() != nil {
		shown.Status = helmrecord.StatusName(o.GetRevision().GetStatus())
	}
	return shown
}

// stateOf gives an operation's state and, if it is not running, why.
func stateOf(o *flotillav1.Operation) string {
	if o.GetWaitingFor() == "" {
		return present.Word(o.GetState())
	}
	return present.Word(o.GetState()) + ", waiting for " + o.GetWaitingFor()
}

// Operations prints a list of operations.
func (p *Printer) Operations(operations []*flotillav1.Operation) error {
	shown := each(operations, p.operation)
	return p.print(shown, func(w *page) {
		header := []string{"ID", "VERB", "RELEASE", "NAMESPACE", "CLUSTER", "STATE", "REVISION", "ACCEPTED", "ACTOR"}
		p.table(w, true, header, each(shown, func(o operation) []string {
			return []string{o.ID, o.Verb, o.Name, o.Namespace, o.Cluster, o.State, orDash(number(o.Revision)), p.ago(o.Accepted), o.Actor}
		}))
	})
}

// Operation prints an operation with all that it did.
func (p *Printer) Operation(o *flotillav1.Operation) error {
	shown := p.operation(o)
	return p.print(shown, func(w *page) {
		w.line("ID: %s\nVERB: %s\nRELEASE: %s", shown.ID, shown.Verb, shown.Name)
		p.field(w, "NAMESPACE", shown.Namespace, cyan)
		w.line("CLUSTER: %s", shown.Cluster)
		p.field(w, "STATE", shown.State, styleOf(shown.State))
		if shown.WaitingFor != "" {
			w.line("WAITING FOR: %s", shown.WaitingFor)
		}
		w.line("ACTOR: %s\nACCEPTED: %s", shown.Actor, p.moment(shown.Accepted))
		if !shown.Started.IsZero() {
			w.line("STARTED: %s", p.moment(shown.Started))
		}
		if !shown.Finished.IsZero() {
			w.line("FINISHED: %s", p.moment(shown.Finished))
		}
		if o.GetState() == flotillav1.OperationState_OPERATION_STATE_DEFERRED {
			w.line("EXPIRES: %s", shown.Expires.Format(time.ANSIC))
		}
		if shown.Revision != 0 {
			w.line("REVISION: %d (%s)", shown.Revision, shown.Status)
		}
		w.objects(o.GetObjects(), o.GetUnchanged())
		for _, hook := range shown.Hooks {
			w.line("HOOK: %s %s (%s) %s", hook.Kind, hook.Name, hook.Event, hook.Phase)
		}
		for _, warning := range shown.Warnings {
			w.line("WARNING: %s", warning)
		}
		if shown.Error != nil {
			w.line("ERROR: %s", shown.Error.Message)
		}
	})
}

// objects adds the count of objects by action, and a line for each changed one.
func (w *page) objects(objects []*flotillav1.ObjectResult, unchanged int32) {
	if counts := tally(objects, unchanged); counts != "" {
		w.line("OBJECTS: %s", counts)
	}
	for _, object := range objects {
		if object.GetAction() != flotillav1.Action_ACTION_UNCHANGED {
			w.line("%s", describe(object))
		}
	}
}

func failureOf(problem *flotillav1.Problem) *failure {
	if problem == nil {
		return nil
	}
	return &failure{Reason: problem.GetReason().String(), Message: problem.GetMessage()}
}
