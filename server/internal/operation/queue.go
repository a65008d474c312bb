package operation

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/confine"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

const (
	queued    = flotillav1.OperationState_OPERATION_STATE_QUEUED
	running   = flotillav1.OperationState_OPERATION_STATE_RUNNING
	deferred  = flotillav1.OperationState_OPERATION_STATE_DEFERRED
	unknown   = flotillav1.OperationState_OPERATION_STATE_UNKNOWN
	succeeded = flotillav1.OperationState_OPERATION_STATE_SUCCEEDED
	failed    = flotillav1.OperationState_OPERATION_STATE_FAILED
	cancelled = flotillav1.OperationState_OPERATION_STATE_CANCELLED
)

func final(operation *flotillav1.Operation) bool { return operation.GetState() >= succeeded }

// untouched reports whether work has sent nothing to its cluster. Anyone may
// drop such work, lease or not: preparing it would then fail its swap.
func untouched(work *storev1.Work) bool { return work.GetPrepared() == nil && work.GetUndoing() == nil }

func queuedWork(record *storev1.Release, id string) *storev1.Work {
	for _, work := range record.GetQueue() {
		if work.GetOperation().GetId() == id {
			return work
		}
	}
	return nil
}

// finish ends work with an outcome, which is nil for success.
func finish(record *storev1.Release, work *storev1.Work, outcome error) {
	operation := work.GetOperation()
	if cause := problem.FromProto(work.GetUndoing()); cause != nil {
		outcome = undone(operation, cause, outcome)
	}
	operation.Finished, operation.WaitingFor, operation.Problem = timestamppb.Now(), "", problem.ToProto(outcome)
	switch reason := problem.ReasonOf(outcome); {
	case outcome == nil:
		operation.State = succeeded
	case reason == problem.Cancelled, reason == problem.Superseded && untouched(work):
		operation.State = cancelled
	default:
		operation.State = failed
	}
	if record.GetQueue()[0] == work {
		record.Lease = nil
	}
	record.Queue = slices.DeleteFunc(slices.Clone(record.GetQueue()), func(w *storev1.Work) bool { return w == work })
	record.Finished = append(record.Finished, operation)
}

// undone returns the outcome of an operation that failed by cause, given that of undoing it.
func undone(operation *flotillav1.Operation, cause, outcome error) error {
	name, done := operation.GetRelease().GetName(), "rolled back"
	if operation.GetVerb() == flotillav1.Verb_VERB_INSTALL {
		done = "uninstalled"
	}
	if outcome == nil {
		return problem.New(problem.ReasonOf(cause), "release %s failed, and has been %s due to rollback-on-failure being set: %w", name, done, cause)
	}
	reason := problem.ReasonOf(cause)
	if problem.Is(outcome, problem.Cancelled) {
		reason = problem.Cancelled
	}
	return problem.New(reason, "release %s failed: %w\nand it could not be %s: %w", name, cause, done, outcome)
}

// abandon ends work whose command, if it has one, will never report.
func abandon(record *storev1.Release, work *storev1.Work, cause error) {
	if prepared := work.GetPrepared(); prepared != nil {
		work.Operation.Revision = release.Abandon(record.GetHistory(), prepared, problem.ToProto(cause))
		work.Operation.Notes = ""
	}
	finish(record, work, cause)
}

// supersede drops the untouched work that is before newer in the queue. A user who
// is only a viewer of the release as it stands drops nobody else's.
func supersede(record *storev1.Release, newer *storev1.Work) {
	covers := confine.Covers(newer.GetMandate(), release.Latest(record.GetHistory()))
	for _, work := range record.GetQueue() {
		if work == newer {
			return
		}
		if untouched(work) && (covers || work.GetOperation().GetActor() == newer.GetOperation().GetActor()) {
			finish(record, work, problem.New(problem.Superseded, "operation %s took its place while cluster %s was offline; nothing was changed",
				newer.GetOperation().GetId(), record.GetRef().GetCluster()))
		}
	}
}

// leased returns how long another than holder still has the record's lease.
func leased(record *storev1.Release, holder string) time.Duration {
	if lease := record.GetLease(); lease != nil && lease.GetHolder() != holder {
		return max(0, time.Until(lease.GetExpires().AsTime()))
	}
	return 0
}

// Unfinished returns a release's unfinished operations, in the order they will run.
func Unfinished(record *storev1.Release) []*flotillav1.Operation {
	var operations []*flotillav1.Operation
	for i, work := range record.GetQueue() {
		operation := proto.CloneOf(work.GetOperation())
		if i > 0 && operation.GetState() == queued {
			operation.WaitingFor = "operation " + operations[i-1].GetId() + ", which was accepted before it"
		}
		operations = append(operations, operation)
	}
	return operations
}

// within returns an operation as a release's record has it, or nil.
func within(record *storev1.Release, id string) *flotillav1.Operation {
	for _, operation := range slices.Concat(Unfinished(record), record.GetFinished()) {
		if operation.GetId() == id {
			return operation
		}
	}
	return nil
}
