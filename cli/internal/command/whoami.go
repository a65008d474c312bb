package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) whoami() *cobra.Command {
	return &cobra.Command{
		Use:               "whoami",
		Short:             "Show who the server takes you for, and what you may do",
		Example:           `  flotilla whoami -o json`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			who, err := c.Identity().WhoAmI(ctx, &flotillav1.WhoAmIRequest{})
			if err != nil {
				return err
			}
			return a.printer().Caller(a.context, a.config.Server, who)
		}),
	}
}
