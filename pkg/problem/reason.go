package problem

import (
	"google.golang.org/grpc/codes"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Short names for the values of flotillav1.Reason, which says what each means.
const (
	Invalid          = flotillav1.Reason_REASON_INVALID
	NotFound         = flotillav1.Reason_REASON_NOT_FOUND
	Exists           = flotillav1.Reason_REASON_EXISTS
	Unauthenticated  = flotillav1.Reason_REASON_UNAUTHENTICATED
	PermissionDenied = flotillav1.Reason_REASON_PERMISSION_DENIED
	Limit            = flotillav1.Reason_REASON_LIMIT
	Unavailable      = flotillav1.Reason_REASON_UNAVAILABLE
	Internal         = flotillav1.Reason_REASON_INTERNAL
	Storage          = flotillav1.Reason_REASON_STORAGE
	ClusterNotFound  = flotillav1.Reason_REASON_CLUSTER_NOT_FOUND
	ClusterOffline   = flotillav1.Reason_REASON_CLUSTER_OFFLINE
	ReleaseNotFound  = flotillav1.Reason_REASON_RELEASE_NOT_FOUND
	ContentMissing   = flotillav1.Reason_REASON_CONTENT_MISSING
	Chart            = flotillav1.Reason_REASON_CHART
	Ownership        = flotillav1.Reason_REASON_OWNERSHIP
	Rejected         = flotillav1.Reason_REASON_REJECTED
	HookFailed       = flotillav1.Reason_REASON_HOOK_FAILED
	NotReady         = flotillav1.Reason_REASON_NOT_READY
	Conflict         = flotillav1.Reason_REASON_CONFLICT
	Cancelled        = flotillav1.Reason_REASON_CANCELLED
	Superseded       = flotillav1.Reason_REASON_SUPERSEDED
	Expired          = flotillav1.Reason_REASON_EXPIRED
	Stale            = flotillav1.Reason_REASON_STALE
	Suspended        = flotillav1.Reason_REASON_SUSPENDED
)

func codeOf(reason flotillav1.Reason) codes.Code {
	switch reason {
	case Invalid, Chart:
		return codes.InvalidArgument
	case NotFound, ClusterNotFound, ReleaseNotFound:
		return codes.NotFound
	case Exists:
		return codes.AlreadyExists
	case Unauthenticated:
		return codes.Unauthenticated
	case PermissionDenied:
		return codes.PermissionDenied
	case Limit, Storage:
		return codes.ResourceExhausted
	case Unavailable:
		return codes.Unavailable
	case Internal:
		return codes.Internal
	case Cancelled, Superseded, Expired:
		return codes.Aborted
	default:
		return codes.FailedPrecondition
	}
}

// reasonOf covers the statuses that gRPC makes itself, which carry no problem.
func reasonOf(code codes.Code) flotillav1.Reason {
	switch code {
	case codes.Unavailable, codes.DeadlineExceeded:
		return Unavailable
	case codes.Unauthenticated:
		return Unauthenticated
	case codes.PermissionDenied:
		return PermissionDenied
	case codes.ResourceExhausted:
		return Limit
	case codes.InvalidArgument, codes.Unimplemented:
		return Invalid
	default:
		return Internal
	}
}
