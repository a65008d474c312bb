package parallel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// namedFailures is how many failures one error spells out.
const namedFailures = 10

// Together is Each with one error for all failures. An interruption stops the
// other work, so that an outage is waited out once and not for every item.
func Together[T any](ctx context.Context, limit int, items []T, work func(context.Context, T) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	errs := Each(limit, items, func(item T) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err := work(ctx, item)
		if Interrupted(err) {
			stop(err)
		}
		return err
	})
	if len(errs) > 0 && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return Join(errs...)
}

// Interrupted reports whether err ends an attempt without deciding its command.
func Interrupted(err error) bool {
	return problem.Is(err, problem.Unavailable) || problem.Is(err, problem.Superseded)
}

// Join returns one error for those that are not nil: an interruption if there
// is one, and otherwise the first, with a line for each of the next few.
func Join(errs ...error) error {
	errs = slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
	if i := slices.IndexFunc(errs, Interrupted); i >= 0 {
		return errs[i]
	}
	if len(errs) == 0 {
		return nil
	}
	var others strings.Builder
	for _, err := range errs[1:min(len(errs), namedFailures)] {
		fmt.Fprintf(&others, "\n%v", err)
	}
	if more := len(errs) - namedFailures; more > 0 {
		fmt.Fprintf(&others, "\nand %d more", more)
	}
	return fmt.Errorf("%w%s", errs[0], others.String())
}
