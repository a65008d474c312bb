package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) logout() *cobra.Command {
	return &cobra.Command{
		Use:   "logout",
		Short: "Forget a context's login, and have the issuer stop renewing it",
		Example: `  flotilla logout
  flotilla logout --context staging`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !a.file.Has(a.context) {
				return a.noContext(a.context)
			}
			before, line := a.describeContext(a.context), "Logged out of context %q."
			if before.Credential != "login" {
				line = "Context %q has no login."
			}
			if err := a.endLogin(cmd.Context(), before.Name, before.Server); err != nil {
				return err
			}
			after := a.describeContext(a.context)
			if after.Credential != "none" {
				a.warn(fmt.Sprintf("context %s still has a %s, in %s", after.Name, after.Credential, a.configPath()))
			}
			return a.printer().Context(after, fmt.Sprintf(line, after.Name))
		},
	}
}

func (a *app) endLogin(ctx context.Context, name, server string) error {
	session, err := a.loginStore(name, server).Remove(ctx)
	if err != nil {
		return err
	}
	if err := session.Revoke(ctx); err != nil {
		a.warn(fmt.Sprintf("the login is forgotten here, but the issuer has not revoked it: %s", err))
	}
	return nil
}
