package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/internal/present"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) operation() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "operation",
		Aliases: []string{"operations", "op"},
		Short:   "List, follow and cancel operations",
		Long: `Every command that changes a release is an operation on the server, which
carries it out whether or not the CLI stays to watch.`,
		Example: `  flotilla operation list --unfinished
  flotilla operation watch ID`,
	}, a.operationList(), a.operationShow(), a.operationWatch(), a.operationCancel())
}

func (a *app) operationList() *cobra.Command {
	var unfinished bool
	var limit int
	var user string
	cmd := &cobra.Command{
		Use:     "list [RELEASE]",
		Aliases: []string{"ls"},
		Short:   "List operations, newest first",
		Long:    "List operations, newest first, in all clusters and namespaces unless some are named.",
		Example: `  flotilla operation list --unfinished
  flotilla operation list --unfinished --user ci
  flotilla operation list web --cluster edge-1 -n shop`,
		Args:              arguments(0, 1),
		ValidArgsFunction: firstOnly(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			operations, err := gatherClusters(cmd.Context(), a, func(ctx context.Context, c *client.Client, cluster string) ([]*flotillav1.Operation, error) {
				release := &flotillav1.ReleaseRef{Cluster: cluster, Namespace: a.namedNamespace(cmd)}
				if len(args) == 1 {
					release.Name = args[0]
				}
				found, err := collect(madeBy(user, c.ListOperations(ctx, &flotillav1.ListOperationsRequest{Release: release, UnfinishedOnly: unfinished})), limit)
				if err == nil && len(found) == 0 && cluster != "" {
					// A misspelt name must not look like a cluster at rest.
					_, err = c.Clusters().GetCluster(ctx, &flotillav1.GetClusterRequest{Name: cluster})
				}
				return found, err
			})
			if err != nil {
				return err
			}
			slices.SortStableFunc(operations, func(a, b *flotillav1.Operation) int {
				return b.GetAccepted().AsTime().Compare(a.GetAccepted().AsTime())
			})
			if limit > 0 {
				operations = operations[:min(limit, len(operations))]
			}
			return a.printer().Operations(operations)
		},
	}
	a.addAllNamespaces(cmd)
	cmd.Flags().BoolVar(&unfinished, "unfinished", false, "show only operations that have not ended")
	cmd.Flags().StringVar(&user, "user", "", "show only the operations that this user asked for")
	markTypedOnly(cmd.Flags(), "user")
	cmd.Flags().IntVarP(&limit, "max", "m", 100, "the most operations to show, 0 for all")
	return cmd
}

func (a *app) operationShow() *cobra.Command {
	return &cobra.Command{
		Use:               "show ID",
		Short:             "Show an operation, and what it did to each object",
		Example:           `  flotilla operation show ID -o json`,
		Args:              oneID(operationID),
		ValidArgsFunction: firstOnly(a.completeOperations),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			found, err := c.Operations().GetOperation(ctx, &flotillav1.GetOperationRequest{Id: args[0]})
			if err != nil {
				return err
			}
			return a.printer().Operation(found.GetOperation())
		}),
	}
}

func (a *app) operationWatch() *cobra.Command {
	var how following
	cmd := &cobra.Command{
		Use:               "watch ID",
		Short:             "Follow an operation to its end",
		Long:              "Follow an operation to its end. The exit status is that of the command that made it.",
		Example:           `  flotilla operation watch "$(flotilla upgrade web ./chart --cluster edge-1 --detach)"`,
		Args:              oneID(operationID),
		ValidArgsFunction: firstOnly(a.completeOperations),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			return a.conclude(a.watch(ctx, c, args[0], how))
		}),
	}
	cmd.Flags().DurationVar(&how.patience, "timeout", defaultTimeout, "how long to wait for a lost server or cluster")
	return cmd
}

func (a *app) watch(ctx context.Context, c *client.Client, id string, how following) (*flotillav1.Operation, error) {
	return a.follow(ctx, how, func(ctx context.Context, options client.WatchOptions) (*flotillav1.Operation, error) {
		return c.Watch(ctx, id, options)
	})
}

func (a *app) operationCancel() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop an operation",
		Long: `Stop an operation, wait until it has stopped, and show what it had done by then.
That is not undone: roll back or upgrade to set the release right.`,
		Example:           `  flotilla operation cancel ID`,
		Args:              oneID(operationID),
		ValidArgsFunction: firstOnly(a.completeOperations),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			asked, err := c.Operations().CancelOperation(ctx, &flotillav1.CancelOperationRequest{Id: args[0]})
			if err != nil {
				return err
			}
			operation := asked.GetOperation()
			if !client.Finished(operation) {
				unreachable := func(o *flotillav1.Operation) bool {
					return o.GetState() == flotillav1.OperationState_OPERATION_STATE_UNKNOWN
				}
				var last *flotillav1.Operation
				last, err = a.watch(ctx, c, args[0], following{leave: unreachable})
				operation = cmp.Or(last, operation)
			}
			return cmp.Or(cancelError(operation, err), a.printer().Operation(operation))
		}),
	}
}

// cancelError is nil if the operation ended because it was cancelled.
func cancelError(operation *flotillav1.Operation, watchErr error) error {
	switch {
	case operation.GetState() == flotillav1.OperationState_OPERATION_STATE_CANCELLED:
		return nil
	case client.Finished(operation):
		return fmt.Errorf("operation %s %s before it could be cancelled", operation.GetId(), present.Word(operation.GetState()))
	case watchErr != nil:
		return watchErr
	default:
		return incomplete(fmt.Sprintf("Cluster %s is out of reach. Operation %s will be stopped when it is back.\n  To follow it: flotilla operation watch %[2]s",
			operation.GetRelease().GetCluster(), operation.GetId()))
	}
}
