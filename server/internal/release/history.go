package release

import (
	"slices"
	"strconv"
	"strings"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Short names for the statuses that a finished revision can have.
const (
	Deployed    = flotillav1.Status_STATUS_DEPLOYED
	Superseded  = flotillav1.Status_STATUS_SUPERSEDED
	Failed      = flotillav1.Status_STATUS_FAILED
	Uninstalled = flotillav1.Status_STATUS_UNINSTALLED
)

// Latest returns the newest revision that has one of the statuses, or any
// status if none is given. It returns nil if there is none.
func Latest(h *storev1.History, statuses ...flotillav1.Status) *storev1.Revision {
	for _, revision := range slices.Backward(h.GetRevisions()) {
		if len(statuses) == 0 || slices.Contains(statuses, revision.GetSummary().GetStatus()) {
			return revision
		}
	}
	return nil
}

// Numbered returns the revision that has the number, or nil.
func Numbered(h *storev1.History, number int32) *storev1.Revision {
	for _, revision := range h.GetRevisions() {
		if revision.GetSummary().GetNumber() == number {
			return revision
		}
	}
	return nil
}

// Find returns the revision that a user asks for, where 0 means the latest.
func Find(ref *flotillav1.ReleaseRef, h *storev1.History, number int32) (*storev1.Revision, error) {
	if len(h.GetRevisions()) == 0 {
		return nil, NotFound(ref)
	}
	if number == 0 {
		return Latest(h), nil
	}
	if revision := Numbered(h, number); revision != nil {
		return revision, nil
	}
	var numbers []string
	for _, revision := range h.GetRevisions() {
		numbers = append(numbers, strconv.Itoa(int(revision.GetSummary().GetNumber())))
	}
	return nil, problem.New(problem.NotFound, "%s has no revision %d: its history holds %s", Name(ref), number, strings.Join(numbers, ", "))
}

// Survivors returns the numbers of the revisions that stay when one is added to
// a history of at most limit revisions, 0 meaning no limit. The last deployed
// revision stays whatever the limit, as it is what a failure goes back to.
func Survivors(h *storev1.History, limit int) []int32 {
	excess := 0
	if limit > 0 {
		excess = len(h.GetRevisions()) + 1 - limit
	}
	deployed := Latest(h, Deployed)
	var numbers []int32
	for _, revision := range h.GetRevisions() {
		if excess > 0 && revision != deployed {
			excess--
			continue
		}
		numbers = append(numbers, revision.GetSummary().GetNumber())
	}
	return numbers
}

// BaselineOf returns what identifies a revision, which may be nil, as a release's latest.
func BaselineOf(latest *flotillav1.Revision) *storev1.Baseline {
	return &storev1.Baseline{Number: latest.GetNumber(), Made: latest.GetLastDeployed(), Uninstalled: latest.GetStatus() == Uninstalled}
}

// SupersedeBefore marks the deployed revisions before number as superseded.
func SupersedeBefore(h *storev1.History, number int32) {
	for _, revision := range h.GetRevisions() {
		if s := revision.GetSummary(); s.GetNumber() < number && s.GetStatus() == Deployed {
			s.Status = Superseded
		}
	}
}

// Replaced returns the revision that is not deployed, and yet is superseded when
// a verb deploys the next one, or nil. As in Helm, that is an uninstalled one
// that is installed over, or a failed one that is all an upgrade has to go on.
func Replaced(h *storev1.History, verb flotillav1.Verb, next int32) *flotillav1.Revision {
	previous := Numbered(h, next-1).GetSummary()
	if verb == flotillav1.Verb_VERB_INSTALL && previous.GetStatus() == Uninstalled ||
		verb == flotillav1.Verb_VERB_UPGRADE && previous.GetStatus() == Failed && Latest(h, Deployed) == nil {
		return previous
	}
	return nil
}

// ForgetHelmRecords notes that the cluster has none of Helm's records.
func ForgetHelmRecords(h *storev1.History) {
	for _, revision := range h.GetRevisions() {
		revision.HelmRecordUid = ""
	}
}
