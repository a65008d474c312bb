package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// onFailure says what a failed change means for those after it.
type onFailure bool

const (
	stopAtFailure onFailure = true
	goPastFailure onFailure = false
)

// submitAll submits changes one after another, and prints every outcome. A
// deferred change holds up none; an interrupt or a lost server ends the batch.
func (a *app) submitAll(ctx context.Context, c *client.Client, flags *submitFlags, changes []*flotillav1.Change, policy onFailure) error {
	var operations []*flotillav1.Operation
	var failures []error
	var unfinished error
	for i, change := range changes {
		operation, err := a.submit(ctx, c, flags, change)
		if operation != nil {
			operations = append(operations, operation)
		}
		stop := false
		if _, ok := errors.AsType[incomplete](err); ok {
			if unfinished != nil {
				a.tell("%s", unfinished)
			}
			unfinished, stop = err, !deferred(operation)
		} else if err != nil {
			failures, stop = append(failures, err), policy == stopAtFailure
		}
		if left := len(changes) - i - 1; stop && left > 0 {
			a.warn(fmt.Sprintf("%d of the %d releases were not tried", left, len(changes)))
			break
		}
	}
	if len(failures) > 0 && unfinished != nil {
		a.tell("%s", unfinished)
	}
	return cmp.Or(errors.Join(failures...), unfinished, a.printer().Outcomes(operations))
}
