package problem_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestEveryReasonCrossesTheWire(t *testing.T) {
	for number := range flotillav1.Reason_name {
		reason := flotillav1.Reason(number)
		sent := fmt.Errorf("outer: %w", problem.New(reason, "a \xff byte"))
		got := problem.FromStatus(problem.ToStatus(sent))
		if problem.ReasonOf(got) != reason || got.Error() != "outer: a \uFFFD byte" {
			t.Errorf("%s came back as %s, %q", reason, problem.ReasonOf(got), got)
		}
	}
}

func TestReasonsOfOtherErrors(t *testing.T) {
	for err, want := range map[error]flotillav1.Reason{
		io.ErrShortWrite:                                                 problem.Internal,
		fmt.Errorf("x: %w", context.Canceled):                            problem.Unavailable,
		problem.FromStatus(status.Error(codes.Unavailable, "down")):      problem.Unavailable,
		problem.FromStatus(status.Error(codes.ResourceExhausted, "big")): problem.Limit,
		problem.New(problem.Chart, "%w", problem.New(problem.Limit, "")): problem.Chart,
	} {
		if got := problem.ReasonOf(err); got != want {
			t.Errorf("%v: got %s, want %s", err, got, want)
		}
	}
	if err := problem.FromStatus(io.EOF); !errors.Is(err, io.EOF) {
		t.Errorf("the end of a stream became %v", err)
	}
}
