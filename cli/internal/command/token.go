package command

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) token() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "token",
		Aliases: []string{"tokens"},
		Short:   "Create, list and revoke users' tokens",
		Example: `  flotilla token create ci --role deployer --cluster edge-1 -n shop
  flotilla token revoke ci`,
	}, a.tokenCreate(), a.tokenList(), a.tokenRevoke())
}

func (a *app) tokenCreate() *cobra.Command {
	var scope grantFlags
	var ttl time.Duration
	cmd := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Create a token and print it, once",
		Long: `Create a token and print it, once. NAME is who acts with it.

The role holds on all clusters and namespaces, unless flags on this command line
limit it. A default cluster or namespace in a variable or the config does not.`,
		Example: `  flotilla token create alice --role viewer
  flotilla token create ci --role deployer --cluster-selector env=staging -n shop -n cart --ttl 30d -o json`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			grant, err := scope.grant()
			if err != nil {
				return err
			}
			a.warnOfUnusedDefaults("token")
			created, err := c.Tokens().CreateToken(ctx, &flotillav1.CreateTokenRequest{
				Name: args[0], Grants: []*flotillav1.Grant{grant}, Ttl: durationpb.New(ttl),
			})
			if err != nil {
				return err
			}
			return a.printer().CreatedToken(created)
		}),
	}
	scope.add(cmd.Flags())
	lifetimeVar(cmd.Flags(), &ttl, "ttl", 90*day, "how long the token is valid, such as 12h or 30d; 0 for ever")
	// A default is meant for plans, whose flag has the same name.
	markTypedOnly(cmd.Flags(), "ttl")
	return cmd
}

func (a *app) tokenList() *cobra.Command {
	return &cobra.Command{
		Use:               "list",
		Aliases:           []string{"ls"},
		Short:             "List tokens, and what each may do",
		Example:           `  flotilla token list -o json`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			tokens, err := collect(c.ListTokens(ctx, nil), 0)
			if err != nil {
				return err
			}
			return a.printer().Tokens(tokens)
		}),
	}
}

func (a *app) tokenRevoke() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke (NAME | ID)",
		Short: "Revoke one token, or all of a name, and end their open calls",
		Example: `  flotilla token revoke ci
  flotilla token revoke k3vq7xw2mzpa`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			response, err := c.Tokens().RevokeToken(ctx, &flotillav1.RevokeTokenRequest{IdOrName: args[0]})
			if err != nil {
				return err
			}
			if slices.ContainsFunc(response.GetRevoked(), func(token *flotillav1.Token) bool { return token.GetCreator() == "" }) {
				a.warn("that was the token of an admin.yaml: restart the server, and it writes a new one")
			}
			// Tokens that are revoked together share their name.
			if revoked := response.GetRevoked(); len(revoked) > 0 {
				defer a.warnOfWorkLeft(ctx, c, revoked[0].GetName())
			}
			return a.printer().RevokedTokens(response.GetRevoked())
		}),
	}
}
