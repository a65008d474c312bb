package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// awaitEnd waits, and does nothing else, until no command or operation is running.
func (p *play) awaitEnd(ctx context.Context) error {
	return until(ctx, func(ctx context.Context) error {
		for _, t := range p.turns {
			if t.running() {
				return errors.Join(fmt.Errorf("%w: the CLI's %s in %s has not ended", errStuck, t.verb, t.ref.GetNamespace()), ctx.Err())
			}
		}
		return p.idle(ctx)
	})
}

func (p *play) idle(ctx context.Context) error {
	for operation, err := range p.observer.ListOperations(ctx, &flotillav1.ListOperationsRequest{UnfinishedOnly: true}) {
		return cmp.Or(err, fmt.Errorf("%w: %v", errStuck, operation))
	}
	return nil
}

// account matches the round's commands with operations, and tells each release
// what it has become.
func (p *play) account(ctx context.Context) error {
	for _, t := range p.turns {
		if err := p.accountFor(ctx, t); err != nil {
			return fmt.Errorf("%s in %s: %w", t.verb, t.ref.GetNamespace(), err)
		}
	}
	p.turns = nil
	return nil
}

func (p *play) accountFor(ctx context.Context, t *turn) error {
	operations, err := p.newOperations(ctx, t.release)
	if err != nil {
		return err
	}
	if len(operations) == 0 && t.place != toServer && closed(t.arrived) {
		return fmt.Errorf("%w: the operation had begun, and the server has no record of it", errLost)
	}
	// A user who never saw the end runs the command again, which must join the
	// operation if there is one.
	for _, c := range t.commands {
		for tries := 0; (c.killed() || c.turnedAway()) && tries < 5; tries++ {
			if err := p.awaitOnline(ctx); err != nil {
				return err
			}
			again, cancel := context.WithTimeout(ctx, patience)
			c.output, c.err = c.cli.Run(again, c.args...)
			cancel()
		}
		if c.err != nil {
			return fmt.Errorf("%w: %w", errFailed, c.err)
		}
	}

	if operations, err = p.newOperations(ctx, t.release); err != nil {
		return err
	}
	if len(operations) != len(t.commands) {
		return fmt.Errorf("%w: %d commands made %d operations: %v", errLost, len(t.commands), len(operations), operations)
	}
	var stamps []string
	for _, operation := range operations {
		if operation.GetState() != flotillav1.OperationState_OPERATION_STATE_SUCCEEDED {
			return fmt.Errorf("%w: the CLI reported a success for %v", errFailed, operation)
		}
		t.operations[operation.GetId()] = true
		stamps = append(stamps, operation.GetRevision().GetChart().GetVersion())
	}
	if t.verb == install || t.verb == upgrade {
		for _, c := range t.commands {
			if !slices.Contains(stamps, c.stamp) {
				return fmt.Errorf("%w: no operation made %s: %v", errLost, c.stamp, operations)
			}
		}
	}
	t.expect(stamps)
	return nil
}

// newOperations returns those of users that are not yet accounted for, in the
// order accepted.
func (p *play) newOperations(ctx context.Context, r *release) (operations []*flotillav1.Operation, err error) {
	err = until(ctx, func(ctx context.Context) error {
		operations = nil
		for operation, err := range p.observer.ListOperations(ctx, &flotillav1.ListOperationsRequest{Release: r.ref}) {
			switch {
			case err != nil:
				return err
			case operation.GetVerb() == flotillav1.Verb_VERB_SYNC || r.operations[operation.GetId()]:
			case !client.Finished(operation):
				return fmt.Errorf("%w: %v", errStuck, operation)
			default:
				operations = append(operations, operation)
			}
		}
		return nil
	})
	slices.SortFunc(operations, func(a, b *flotillav1.Operation) int {
		return a.GetAccepted().AsTime().Compare(b.GetAccepted().AsTime())
	})
	return operations, err
}
