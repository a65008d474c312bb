package release

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Conclude changes a history as a command's result says, given the digest of
// the result's inventory. It returns the revision that the command made or
// acted on, or nil if it turned out to make none.
func Conclude(h *storev1.History, p *storev1.Prepared, result *modulev1.Result, inventory string) *flotillav1.Revision {
	succeeded := result.GetProblem() == nil
	h.Inventory = inventory
	if !succeeded && !result.GetWrote() {
		h.Inventory = p.GetPreviousInventory()
	}
	if result.GetHelmRecordsRemoved() {
		ForgetHelmRecords(h)
	}
	entry := Numbered(h, p.GetRevision().GetNumber())
	if entry == nil {
		return nil
	}
	if uid := result.GetHelmRecordUid(); uid != "" {
		entry.HelmRecordUid = uid
	}

	switch p.GetVerb() {
	case flotillav1.Verb_VERB_INSTALL, flotillav1.Verb_VERB_UPGRADE, flotillav1.Verb_VERB_ROLLBACK:
		if result.GetOvertaken() || !succeeded && !result.GetWrote() {
			h.Revisions = slices.DeleteFunc(h.GetRevisions(), func(r *storev1.Revision) bool { return r == entry })
			return nil
		}
		concludeRevision(h, entry, p, result)
	case flotillav1.Verb_VERB_UNINSTALL:
		concludeUninstall(h, entry, p, result)
	}
	entry.Summary.HookRuns = helmrecord.MergeRuns(entry.GetSummary().GetHookRuns(), result.GetHookRuns())
	if succeeded && p.GetPurge() {
		h.Revisions, h.Inventory, h.Purged = nil, "", false
	}
	return proto.CloneOf(entry.GetSummary())
}

func concludeRevision(h *storev1.History, entry *storev1.Revision, p *storev1.Prepared, result *modulev1.Result) {
	h.Revisions = slices.DeleteFunc(h.GetRevisions(), func(r *storev1.Revision) bool {
		return r != entry && !slices.Contains(p.GetKeep(), r.GetSummary().GetNumber())
	})
	if failure := result.GetProblem(); failure != nil {
		entry.Summary = helmrecord.Failed(p.GetRevision(), failure.GetMessage())
		return
	}
	number := p.GetRevision().GetNumber()
	if replaced := Replaced(h, p.GetVerb(), number); replaced != nil {
		if replaced.GetStatus() == Uninstalled {
			replaced.Description = "superseded by new release"
		}
		replaced.Status = Superseded
	}
	entry.Summary = proto.CloneOf(p.GetRevision())
	SupersedeBefore(h, number)
}

func concludeUninstall(h *storev1.History, entry *storev1.Revision, p *storev1.Prepared, result *modulev1.Result) {
	deleted := slices.ContainsFunc(result.GetObjects(), func(o *flotillav1.ObjectResult) bool {
		return o.GetAction() == flotillav1.Action_ACTION_DELETED
	})
	switch {
	case result.GetProblem() == nil:
		entry.Summary = proto.CloneOf(p.GetRevision())
		SupersedeBefore(h, entry.GetSummary().GetNumber())
	case deleted && p.GetPreviousStatus() != Uninstalled:
		entry.Summary.Status = Failed
		entry.Summary.Description = "Uninstallation failed part of the way: run it again"
	default:
		entry.Summary.Status = p.GetPreviousStatus()
	}
}

// Abandon is Conclude for a command whose result will never be known. The
// inventory stays as it grew, so the next operation cleans up.
func Abandon(h *storev1.History, p *storev1.Prepared, cause *flotillav1.Problem) *flotillav1.Revision {
	return Conclude(h, p, &modulev1.Result{Problem: cause, Wrote: true}, h.GetInventory())
}
