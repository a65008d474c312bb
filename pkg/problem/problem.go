// Package problem is Flotilla's typed error. A problem keeps its reason and its
// message across gRPC, NATS and the store.
package problem

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// Error is a failure with a reason that programs can branch on.
type Error struct {
	reason flotillav1.Reason
	err    error
}

// New returns an Error with a message formatted as by fmt.Errorf.
func New(reason flotillav1.Reason, format string, args ...any) error {
	return &Error{reason: reason, err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return e.err.Error() }

func (e *Error) Unwrap() error { return e.err }

// Reason says what kind of failure this is.
func (e *Error) Reason() flotillav1.Reason { return e.reason }

// ReasonOf returns the reason of the outermost Error in err's chain. It returns
// Unavailable for work that was interrupted, and Internal for any other error.
func ReasonOf(err error) flotillav1.Reason {
	if err == nil {
		return flotillav1.Reason_REASON_UNSPECIFIED
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.reason
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Unavailable
	}
	return Internal
}

// Is reports whether err has the given reason.
func Is(err error, reason flotillav1.Reason) bool { return ReasonOf(err) == reason }

// ToProto returns err as a message, or nil if err is nil.
func ToProto(err error) *flotillav1.Problem {
	if err == nil {
		return nil
	}
	// Protobuf refuses invalid UTF-8, which a message can quote from a chart.
	return &flotillav1.Problem{Reason: ReasonOf(err), Message: string([]rune(err.Error()))}
}

// FromProto returns p as an error, or nil if p is nil.
func FromProto(p *flotillav1.Problem) error {
	if p == nil {
		return nil
	}
	return &Error{reason: p.GetReason(), err: errors.New(p.GetMessage())}
}

// ToStatus returns err as a gRPC status error with the problem as its detail.
// An error that is already a status, and no Error, is returned as it is.
func ToStatus(err error) error {
	_, typed := errors.AsType[*Error](err)
	if _, ok := status.FromError(err); ok && !typed {
		return err
	}
	p := ToProto(err)
	s := status.New(codeOf(p.GetReason()), p.GetMessage())
	if detailed, err := s.WithDetails(p); err == nil {
		s = detailed
	}
	return s.Err()
}

// FromStatus turns the error of a gRPC call back into an Error. Other errors,
// such as io.EOF, are returned as they are.
func FromStatus(err error) error {
	s, ok := status.FromError(err)
	if err == nil || !ok {
		return err
	}
	for _, detail := range s.Details() {
		if p, ok := detail.(*flotillav1.Problem); ok {
			return FromProto(p)
		}
	}
	if s.Code() == codes.Canceled {
		return New(Unavailable, "%w", context.Canceled)
	}
	return New(reasonOf(s.Code()), "%s", s.Message())
}
