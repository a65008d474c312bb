package audit

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"

	"google.golang.org/grpc/peer"

	"github.com/flotilla-sh/flotilla/internal/label"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

// Bounds, in bytes, on the texts of an entry.
const (
	longestName = 256
	longestText = 600
)

// Conclude gives an entry the outcome that err, which may be nil, stands for.
func Conclude(entry *flotillav1.AuditEntry, err error) *flotillav1.AuditEntry {
	switch {
	case err == nil:
		entry.Outcome = flotillav1.AuditOutcome_AUDIT_OUTCOME_SUCCEEDED
	case Refused(err):
		entry.Outcome, entry.Problem = flotillav1.AuditOutcome_AUDIT_OUTCOME_DENIED, problem.ToProto(err)
	default:
		entry.Outcome, entry.Problem = flotillav1.AuditOutcome_AUDIT_OUTCOME_FAILED, &flotillav1.Problem{Reason: problem.ReasonOf(err)}
	}
	return entry
}

// Refused reports whether err is for want of a credential or a permission.
func Refused(err error) bool {
	return problem.Is(err, problem.Unauthenticated) || problem.Is(err, problem.PermissionDenied)
}

// Source returns the host that a gRPC call came from, or "".
func Source(ctx context.Context) string {
	caller, ok := peer.FromContext(ctx)
	if !ok {
		return ""
	}
	host, _, _ := net.SplitHostPort(caller.Addr.String())
	return host
}

// Operation records how an operation ended. It may be repeated, on any replica.
func (l *Log) Operation(ctx context.Context, operation *flotillav1.Operation) error {
	ref := operation.GetRelease()
	entry := &flotillav1.AuditEntry{
		Time: operation.GetFinished(), User: operation.GetActor(), Action: label.Of(operation.GetVerb()),
		Cluster: ref.GetCluster(), Namespace: ref.GetNamespace(), Release: ref.GetName(), Details: map[string]string{"operation.id": operation.GetId()},
	}
	if revision := operation.GetRevision(); revision != nil {
		entry.Details["revision"] = strconv.Itoa(int(revision.GetNumber()))
		entry.Details["chart"] = revision.GetChart().GetName() + "-" + revision.GetChart().GetVersion()
	}
	_, err := l.create(ctx, operation.GetId(), Conclude(entry, problem.FromProto(operation.GetProblem())))
	if errors.Is(err, store.ErrExists) {
		return nil
	}
	return err
}

// Agent records that an agent was refused, if err says so. That counts as a
// stranger's refusal, since anyone can give a cluster's name.
func (l *Log) Agent(ctx context.Context, action, cluster string, err error) {
	if Refused(err) {
		l.Count(ctx, Conclude(&flotillav1.AuditEntry{Action: action, Cluster: cluster, Source: Source(ctx)}, err))
	}
}

// Enrolment records that an agent is about to get a certificate: for its join
// token if fresh is set, and otherwise for the key that it already has.
func (l *Log) Enrolment(ctx context.Context, cluster string, fresh bool) error {
	entry := Conclude(&flotillav1.AuditEntry{User: "agent:" + cluster, Action: "enrol", Cluster: cluster, Source: Source(ctx)}, nil)
	if !fresh {
		entry.Action = "renew-certificate"
		l.Count(ctx, entry)
		return nil
	}
	_, err := l.Record(ctx, entry)
	return err
}

// bound keeps an entry small, whatever a caller sent.
func bound(entry *flotillav1.AuditEntry) {
	for _, name := range []*string{&entry.Cluster, &entry.Namespace, &entry.Release, &entry.Credential} {
		*name = cut(*name, longestName)
	}
	if fault := entry.GetProblem(); fault != nil {
		fault.Message = cut(fault.GetMessage(), longestText)
	}
	for key, value := range entry.GetDetails() {
		entry.Details[key] = cut(value, longestText)
	}
}

func cut(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit-len("…")] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
