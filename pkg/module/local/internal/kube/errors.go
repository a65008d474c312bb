package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Problem gives a request's error its reason, and puts before it what was being
// done, as in Problem(err, "reading %s", id). The apierrors predicates still
// hold for the result. It returns nil for nil.
func Problem(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	doing := fmt.Sprintf(format, args...)
	if typed, ok := errors.AsType[*problem.Error](err); ok {
		return problem.New(typed.Reason(), "%s: %w", doing, err)
	}
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded), unreachable(err), overloaded(err):
		return problem.New(problem.Unavailable, "%s: %w", doing, err)
	case apierrors.IsUnauthorized(err):
		return problem.New(problem.Unauthenticated, "%s: the cluster refused Flotilla's credentials: %w", doing, err)
	case apierrors.IsForbidden(err) && !hasCauses(err):
		return problem.New(problem.PermissionDenied, "%s: permission denied: %w", doing, err)
	case apierrors.IsRequestEntityTooLargeError(err):
		return problem.New(problem.Limit, "%s: over Kubernetes' size limit: %w", doing, err)
	case apierrors.IsNotFound(err):
		return problem.New(problem.NotFound, "%s: %w", doing, err)
	case apierrors.IsAlreadyExists(err):
		return problem.New(problem.Exists, "%s: %w", doing, err)
	case apierrors.IsConflict(err):
		return problem.New(problem.Conflict, "%s: %w", doing, err)
	case statusOf(err).Code != 0:
		return problem.New(problem.Rejected, "%s: %w", doing, err)
	default:
		return problem.New(problem.Internal, "%s: %w", doing, err)
	}
}

// statusOf returns the API server's answer, or the zero Status if err is none.
func statusOf(err error) metav1.Status {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.ErrStatus
	}
	return metav1.Status{}
}

// hasCauses tells a refusal by admission, such as of a terminating namespace,
// from one that more permissions would lift.
func hasCauses(err error) bool {
	details := statusOf(err).Details
	return details != nil && len(details.Causes) > 0 && !apierrors.IsUnexpectedServerError(err)
}

// unreachable reports whether the request got no whole answer.
func unreachable(err error) bool {
	if statusOf(err).Code != 0 {
		return false
	}
	_, network := errors.AsType[net.Error](err)
	_, stream := errors.AsType[http2.StreamError](err)
	return network || stream || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// overloaded reports whether the answer is about the API server, or a proxy
// before it, and not about the request.
func overloaded(err error) bool {
	code := statusOf(err).Code
	if code == http.StatusInternalServerError {
		return apierrors.IsUnexpectedServerError(err) || apierrors.IsServerTimeout(err)
	}
	return code == http.StatusTooManyRequests || code > http.StatusNotImplemented
}
