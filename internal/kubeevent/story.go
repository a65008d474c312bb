package kubeevent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/label"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// headStart is how long the first Event waits for its command to end. After a
// write to any other kind, the API server holds a consistent list of Secrets for
// up to 100 ms, and a command begins with such lists.
const headStart = time.Second

// Story is the Events of one attempt at a command. Its methods never block,
// and must be called in turn.
type Story struct {
	recorder *Recorder
	cmd      *modulev1.Command
	verb     flotillav1.Verb
	begun    bool
	// tellBegun queues the first Event, once. It is nil if there is none.
	tellBegun func()
	// early is the first Event, if its namespace did not exist yet. Only the
	// recorder's goroutine uses it.
	early *corev1.Event
}

// Story returns the story of a command, of which nothing is told yet.
func (r *Recorder) Story(cmd *modulev1.Command, verb flotillav1.Verb) *Story {
	return &Story{recorder: r, cmd: cmd, verb: verb}
}

// Begin tells that the executor has taken the command up, the first time that it is called.
func (s *Story) Begin(ctx context.Context) {
	if s.begun {
		return
	}
	s.begun = true
	// Corrections can be many, and are brief.
	if s.verb == flotillav1.Verb_VERB_SYNC {
		return
	}
	r, event := s.recorder, s.event(corev1.EventTypeNormal, s.action()+"Started", "started")
	s.tellBegun = sync.OnceFunc(func() {
		r.later(func() {
			if err := r.write(ctx, event); apierrors.IsNotFound(err) {
				s.early = event
			} else {
				r.account(ctx, err)
			}
		})
	})
	time.AfterFunc(headStart, s.tellBegun)
}

// End tells the command's result. A command that was refused before it began
// gets no Event, as its namespace may be out of the executor's scope.
func (s *Story) End(ctx context.Context, result *modulev1.Result) {
	if !s.begun && !result.GetWrote() {
		return
	}
	if s.tellBegun != nil {
		s.tellBegun()
	}
	r, event := s.recorder, s.outcome(result)
	if event == nil {
		return
	}
	r.later(func() {
		if s.early != nil {
			r.account(ctx, r.write(ctx, s.early))
		}
		r.account(ctx, r.write(ctx, event))
	})
}

func (s *Story) outcome(result *modulev1.Result) *corev1.Event {
	failure, changed := result.GetProblem(), len(result.GetObjects())
	switch {
	case failure.GetReason() == problem.Cancelled:
		return s.event(corev1.EventTypeWarning, s.action()+"Cancelled", "was cancelled")
	case failure != nil:
		// The problem's message can quote values, and more people can read Events than Secrets.
		return s.event(corev1.EventTypeWarning, s.action()+"Failed", "failed ("+label.Of(failure.GetReason())+")")
	case s.verb != flotillav1.Verb_VERB_SYNC:
		return s.event(corev1.EventTypeNormal, s.action()+"Succeeded", "succeeded")
	case changed > 0:
		return s.event(corev1.EventTypeNormal, "DriftCorrected", fmt.Sprintf("put back %d of the release's objects", changed))
	default:
		return nil
	}
}

func (s *Story) action() string {
	verb := label.Of(s.verb)
	return strings.ToUpper(verb[:1]) + verb[1:]
}

func (s *Story) event(kind, reason, happened string) *corev1.Event {
	release, revision, now := s.cmd.GetRelease(), s.cmd.GetRevision(), metav1.Now()
	// A resumed command comes to the same name, so it is told of once.
	sum := sha256.Sum256([]byte(s.cmd.GetId() + " " + reason))
	return &corev1.Event{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: release.GetNamespace(), Name: fmt.Sprintf("%s.%x", release.GetName(), sum[:8]),
			Annotations: map[string]string{"flotilla.sh/operation": s.cmd.GetOperationId()},
		},
		InvolvedObject: corev1.ObjectReference{APIVersion: "flotilla.sh/v1", Kind: "Release", Namespace: release.GetNamespace(), Name: release.GetName()},
		Type:           kind, Reason: reason, Action: s.action(),
		Message: fmt.Sprintf("%s %s: revision %d, chart %.100s-%.100s, operation %s",
			s.action(), happened, revision.GetNumber(), revision.GetChart().GetName(), revision.GetChart().GetVersion(), s.cmd.GetOperationId()),
		Source: corev1.EventSource{Component: "flotilla"}, ReportingController: "flotilla",
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
}
