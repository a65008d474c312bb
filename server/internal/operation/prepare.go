package operation

import (
	"context"
	"slices"
	"strings"
	"time"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// maxNotes bounds the notes that an operation carries. Its revision has them whole.
const maxNotes = 256 << 10

// prepare gives work its command, or finishes it if it needs none or is refused.
func (a *attempt) prepare(ctx context.Context, record *storev1.Release, work *storev1.Work) (*storev1.Release, error) {
	req, commandID, err := a.request(ctx, record, work)
	if err != nil {
		return nil, err
	}
	req = req.Under(work.GetMandate())
	situation, err := a.parts.Surveyor.Survey(ctx, req.Reading(a.cluster), record, req.Purpose())
	if err != nil {
		return nil, err
	}
	var drafted *draft.Draft
	var prepared *storev1.Prepared
	refusal := overtaken(work, situation)
	if refusal == nil && untouched(work) {
		refusal = release.Held(record, req.Verb)
	}
	if refusal == nil {
		drafted, prepared, refusal = a.parts.Drafter.Prepare(ctx, situation, req, a.id, commandID)
	}
	if problem.Is(refusal, problem.Unavailable) || problem.Is(refusal, problem.Storage) {
		return nil, refusal
	}
	// For an adoption the survey is the whole change.
	if req.Verb == flotillav1.Verb_VERB_ADOPT && problem.Is(refusal, problem.PermissionDenied) {
		return nil, refusal
	}

	notices := situation.History.GetNotices()
	// Nobody reads a sync's warnings, so its notices wait for the next user.
	if req.Verb != flotillav1.Verb_VERB_SYNC {
		situation.History.Notices = nil
	} else if situation.Doubt != nil {
		return nil, refusal
	}
	// What the survey learnt is kept even if the request is refused.
	return a.change(ctx, func(record *storev1.Release, work *storev1.Work) {
		operation := work.GetOperation()
		record.History, record.Fence = situation.History, situation.Fence
		operation.Warnings = append(operation.Warnings, notices...)
		if drafted != nil {
			operation.Reach = confine.Beyond(a.ref, operation.GetReach(), drafted.Reach())
		}
		if refusal != nil {
			finish(record, work, refusal)
			return
		}
		operation.Warnings = append(operation.Warnings, drafted.Warnings...)
		if work.GetUndoing() == nil {
			notes := drafted.Content.GetNotes()
			operation.Verb, operation.Notes = drafted.Verb, strings.ToValidUTF8(notes[:min(len(notes), maxNotes)], "")
		}
		if work.Prepared = prepared; prepared == nil {
			operation.Revision = drafted.Revision
			finish(record, work, nil)
			return
		}
		a.raiseFence(record)
	})
}

// request returns what the work is to do next, and the ID for its command.
func (a *attempt) request(ctx context.Context, record *storev1.Release, work *storev1.Work) (draft.Request, string, error) {
	verb := work.GetOperation().GetVerb()
	if verb == flotillav1.Verb_VERB_SYNC {
		return draft.Request{Verb: verb, Release: a.ref, Correction: work.GetCorrection()}, a.id, nil
	}
	change := &flotillav1.Change{}
	if err := a.parts.Ledger.Load(ctx, work.GetChange(), change); err != nil {
		return draft.Request{}, "", err
	}
	req := draft.RequestOf(change)
	if work.GetUndoing() == nil {
		req.Planned = work.GetPlanned()
		return req, a.id, nil
	}
	a.publish(&flotillav1.Event{Detail: &flotillav1.Event_Step{Step: &flotillav1.StepStarted{Name: "undo the failed revision"}}})
	undo, err := req.Undo(verb, record.GetHistory())
	return undo, a.id + "-undo", err
}

// overtaken refuses work that would revert a change that its author can't have
// known of, as it was made elsewhere while the work waited.
func overtaken(work *storev1.Work, situation *survey.Situation) error {
	operation := work.GetOperation()
	changes := []flotillav1.Verb{flotillav1.Verb_VERB_INSTALL, flotillav1.Verb_VERB_UPGRADE, flotillav1.Verb_VERB_ROLLBACK, flotillav1.Verb_VERB_UNINSTALL}
	if !slices.Contains(changes, operation.GetVerb()) || situation.Doubt != nil {
		return nil
	}
	meanwhile := situation.Moved && (work.GetDeferred() || work.GetUndoing() != nil)
	if records := situation.Inspection.GetHelmRecords(); len(records) > 0 {
		// A time in the future says only that the cluster's clock is ahead.
		newest := records[len(records)-1]
		made := newest.GetCreated().AsTime()
		meanwhile = meanwhile || newest.GetOperationId() == "" && made.After(operation.GetAccepted().AsTime()) && made.Before(time.Now())
	}
	if !meanwhile {
		return nil
	}
	return problem.New(problem.Conflict, "%s was changed with Helm while this request waited, so it was not run: look at the release's history, and ask again if it is still wanted",
		release.Name(situation.Ref))
}
