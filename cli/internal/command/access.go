package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) access() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "access",
		Short: "Give roles to the users and groups of certificates and OIDC",
		Example: `  flotilla access grant --group oidc:shop --role deployer --cluster-selector env=prod -n shop
  flotilla access list`,
	}, a.accessGrant(), a.accessRevoke(), a.accessList(), a.accessCheck())
}

func (a *app) accessGrant() *cobra.Command {
	var what grantFlags
	binding := &flotillav1.Binding{}
	cmd := &cobra.Command{
		Use:   "grant (--user NAME | --group NAME) --role ROLE",
		Short: "Give a user or a group a role",
		Long: `Give a user or a group a role. Names are as flotilla whoami shows them, with
their prefix cert: or oidc:. Granting the same again changes nothing.`,
		Example: `  flotilla access grant --group oidc:sre --role admin
  flotilla access grant --user cert:shop-ci --role deployer --cluster edge-1 -n shop`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) (err error) {
			if (binding.GetUser() == "") == (binding.GetGroup() == "") {
				return errors.New("give either --user or --group")
			}
			if binding.Grant, err = what.grant(); err != nil {
				return err
			}
			a.warnOfUnusedDefaults("binding")
			created, err := c.Access().CreateBinding(ctx, &flotillav1.CreateBindingRequest{Binding: binding})
			if err != nil {
				return err
			}
			return a.printer().Binding(created.GetBinding(), "stands")
		}),
	}
	what.add(cmd.Flags())
	cmd.Flags().StringVar(&binding.User, "user", "", "the user who gets the role")
	cmd.Flags().StringVar(&binding.Group, "group", "", "the group whose members get the role")
	markTypedOnly(cmd.Flags(), "user", "group")
	return cmd
}

func (a *app) accessRevoke() *cobra.Command {
	return &cobra.Command{
		Use:               "revoke BINDING",
		Short:             "Take a role away, and end the open calls that relied on it",
		Example:           `  flotilla access revoke b-k3vq7tmxw2`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeBindings),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			deleted, err := c.Access().DeleteBinding(ctx, &flotillav1.DeleteBindingRequest{Id: args[0]})
			if err != nil {
				return err
			}
			if user := deleted.GetBinding().GetUser(); user != "" {
				defer a.warnOfWorkLeft(ctx, c, user)
			}
			return a.printer().Binding(deleted.GetBinding(), "revoked")
		}),
	}
}

func (a *app) completeBindings(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return a.complete(cmd, func(ctx context.Context, c *client.Client) (ids []string, err error) {
		list, err := c.Access().ListBindings(ctx, &flotillav1.ListBindingsRequest{})
		for _, binding := range list.GetBindings() {
			ids = append(ids, binding.GetId())
		}
		return ids, err
	})
}

func (a *app) accessList() *cobra.Command {
	return &cobra.Command{
		Use:               "list",
		Aliases:           []string{"ls"},
		Short:             "List the bindings that you manage",
		Example:           `  flotilla access list -o json`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			list, err := c.Access().ListBindings(ctx, &flotillav1.ListBindingsRequest{})
			if err != nil {
				return err
			}
			return a.printer().Bindings(list.GetBindings())
		}),
	}
}

func (a *app) accessCheck() *cobra.Command {
	request, wanted := &flotillav1.CheckAccessRequest{}, newRoleChoice()
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Show your role in a cluster and a namespace, or another user's",
		Long: `Show your role in a cluster and a namespace, and all your grants. Without
--cluster or -n, it is the role that holds in all of them at once.`,
		Example: `  flotilla access check --cluster edge-1 -n shop --role deployer
  flotilla access check --user oidc:ada --group oidc:shop --cluster edge-1 -n shop`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			if a.typed["cluster-selector"] {
				return errors.New("a role is checked in one cluster: use --cluster")
			}
			answer, err := c.Access().CheckAccess(ctx, request)
			if err != nil {
				return err
			}
			if err := a.printer().Access(request, answer); err != nil || answer.GetRole() >= roleOf(wanted) {
				return err
			}
			return exitStatus(statusFailed)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Cluster, "cluster", "", "the cluster to ask about (default all)")
	flags.StringVarP(&request.Namespace, "namespace", "n", "", "the namespace to ask about (default all)")
	flags.StringVar(&request.User, "user", "", "ask about this user, which only an admin of everything may")
	flags.StringArrayVar(&request.Groups, "group", nil, "a group of that user (repeatable)")
	flags.Var(&wanted, "role", "exit with status 1 unless the role is at least this: viewer, deployer or admin")
	markTypedOnly(cmd.Flags(), "cluster", "namespace", "user", "group", "role")
	return cmd
}
