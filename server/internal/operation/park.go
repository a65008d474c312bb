package operation

import (
	"errors"
	"strings"
	"time"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// park gives up the lease, and marks the work with what it is waiting for.
// Work that can never go on, or has waited too long to begin, is ended.
func (r *runner) park(record *storev1.Release, cause error) {
	if leased(record, r.holder) > 0 {
		return
	}
	record.Lease = nil
	if errors.Is(cause, errShuttingDown) {
		return
	}
	offline := problem.Is(cause, problem.ClusterOffline)
	for _, work := range record.GetQueue() {
		operation := work.GetOperation()
		switch {
		case problem.Is(cause, problem.ClusterNotFound):
			abandon(record, work, problem.New(problem.ClusterNotFound, "cluster %s was removed before the operation finished", r.ref.GetCluster()))
		case untouched(work) && offline && operation.GetExpires() != nil:
			postpone(work)
			supersede(record, work)
		case untouched(work) && time.Since(r.troubled) > r.settings.StartPatience && time.Since(operation.GetAccepted().AsTime()) > r.settings.StartPatience:
			finish(record, work, problem.New(problem.Expired, "it could not begin within %s (the server's --start-timeout), and nothing was changed: %w",
				r.settings.StartPatience, cause))
		case offline:
			operation.State, operation.WaitingFor = unknown, Comeback(work.GetOperation().GetRelease())
		default:
			operation.State, operation.WaitingFor = unknown, "another try"+beforeCause+problem.ToProto(cause).GetMessage()
		}
	}
}

// postpone defers work until its cluster is back or it expires.
func postpone(work *storev1.Work) {
	work.Deferred = true
	work.Operation.State, work.Operation.WaitingFor = deferred, Comeback(work.GetOperation().GetRelease())
}

// Comeback words the wait for a release's offline cluster. It leaves out for how
// long the cluster has been away, so that no record needs rewriting while it is.
func Comeback(ref *flotillav1.ReleaseRef) string {
	return "cluster " + ref.GetCluster() + " to come online"
}

const beforeCause = ", as "

// WithoutCause cuts off the error that an operation is waiting out, which may quote values.
func WithoutCause(waitingFor string) string {
	what, _, _ := strings.Cut(waitingFor, beforeCause)
	return what
}
