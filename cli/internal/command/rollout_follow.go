package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const rolloutStatuses = `Exit status: 0 succeeded, undone, or paused as asked; 1 halted, failed or partly
undone; 3 stale; 4 waiting for approval or for a cluster, paused, detached by
Ctrl-C, or succeeded with clusters left unplanned.`

// steer makes a call on a plan or a rollout, and follows the rollout.
type steer func(ctx context.Context, c *client.Client, id string, options client.RolloutOptions) (*flotillav1.Rollout, error)

// steering completes a command that makes such a call.
func (a *app) steering(cmd *cobra.Command, call steer) *cobra.Command {
	var patience time.Duration
	var detach bool
	cmd.Flags().DurationVar(&patience, "timeout", defaultTimeout, "how long to wait for a lost server")
	if cmd.Name() != "watch" {
		cmd.Flags().BoolVar(&detach, "detach", false, "print the rollout's ID once the request is accepted, and don't wait")
	}
	cmd.Args, cmd.ValidArgsFunction, cmd.PreRunE = oneID(rolloutID), firstOnly(a.completeRollouts), a.refuseClusters
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		ctx, stop := interruptible(ctx)
		defer stop()
		progress := view.NewRolloutProgress(a.progressOptions())
		rollout, err := call(ctx, c, args[0], client.RolloutOptions{
			Patience:     cmp.Or(max(patience, 0), defaultTimeout),
			OnDisconnect: progress.Disconnected,
			OnUpdate: func(r *flotillav1.Rollout) bool {
				if !detach {
					progress.Show(r)
				}
				return !detach
			},
		})
		progress.Close()
		switch {
		case err != nil:
			return a.lostRollout(rollout, err, ctx.Err() != nil)
		case detach:
			a.tell("To follow it: flotilla rollout watch %s", rollout.GetId())
			return a.printer().DetachedRollout(rollout)
		}
		return a.concludeRollout(rollout, cmd.Name() == "pause")
	})
	return cmd
}

// refuseClusters keeps a command on a whole rollout from seeming to be on a part.
func (a *app) refuseClusters(cmd *cobra.Command, _ []string) error {
	if a.typedTarget() {
		return fmt.Errorf("%s takes no --cluster or --cluster-selector: a rollout has all the clusters of its plan", cmd.CommandPath())
	}
	return nil
}

// lostRollout words the error of following a rollout, which is nil if it was never seen.
func (a *app) lostRollout(rollout *flotillav1.Rollout, err error, interrupted bool) error {
	if _, ok := errors.AsType[*client.IncompleteError](err); !ok {
		return err
	}
	why := "Detached"
	if !interrupted {
		why = "Stopped waiting: " + err.Error()
	}
	if rollout == nil {
		return incomplete(why + ". The server may have accepted the request.\n  To find out: flotilla rollout list")
	}
	return cmp.Or[error](a.printer().DetachedRollout(rollout), incomplete(fmt.Sprintf(
		"%s. Rollout %[2]s goes on.\n  To follow it: flotilla rollout watch %[2]s\n  To stop it:   flotilla rollout pause %[2]s", why, rollout.GetId())))
}

// concludeRollout prints a rollout that is at rest, and returns its exit status.
func (a *app) concludeRollout(r *flotillav1.Rollout, pausing bool) error {
	if err := a.printer().Rollout(r, false); err != nil {
		return err
	}
	status := rolloutStatus(r, pausing)
	if status == statusDone {
		return nil
	}
	// Where the text goes to a program or a file, the log would not say why the command failed.
	if a.format != view.Table {
		a.tell("%s\n%s", view.RolloutHeadline(r), view.RolloutNext(r))
	}
	return exitStatus(status)
}

func rolloutStatus(r *flotillav1.Rollout, pausing bool) int {
	switch r.GetState() {
	case flotillav1.RolloutState_ROLLOUT_STATE_UNDONE:
		return statusDone
	case flotillav1.RolloutState_ROLLOUT_STATE_SUCCEEDED:
		if len(r.GetUnplanned()) == 0 {
			return statusDone
		}
	case flotillav1.RolloutState_ROLLOUT_STATE_PAUSED:
		if pausing {
			return statusDone
		}
	case flotillav1.RolloutState_ROLLOUT_STATE_HALTED:
		if view.IsStale(r) {
			return statusStale
		}
		return statusFailed
	case flotillav1.RolloutState_ROLLOUT_STATE_FAILED, flotillav1.RolloutState_ROLLOUT_STATE_PARTLY_UNDONE:
		return statusFailed
	}
	return statusIncomplete
}
