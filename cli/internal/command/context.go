package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/config"
	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
)

func (a *app) contextCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "context",
		Aliases: []string{"contexts"},
		Short:   "Keep several servers in the config file, and choose among them",
		Example: `  flotilla context set prod --from admin.yaml
  flotilla context use prod
  flotilla list --context staging`,
	}, a.contextList(), a.contextCurrent(), a.contextUse(), a.contextSet(), a.contextDelete())
}

func (a *app) contextList() *cobra.Command {
	return &cobra.Command{
		Use:               "list",
		Aliases:           []string{"ls"},
		Short:             "List contexts",
		Example:           `  flotilla context list`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			var contexts []view.Context
			for _, name := range a.file.Names() {
				contexts = append(contexts, a.describeContext(name))
			}
			return a.printer().Contexts(contexts)
		},
	}
}

func (a *app) contextCurrent() *cobra.Command {
	return &cobra.Command{
		Use:               "current",
		Short:             "Print the context that commands use",
		Example:           `  flotilla context current`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if !a.file.Has(a.context) {
				return a.noContext(a.context)
			}
			return a.printer().Context(a.describeContext(a.context), a.context)
		},
	}
}

func (a *app) contextUse() *cobra.Command {
	return &cobra.Command{
		Use:               "use NAME",
		Short:             "Make a context the current one",
		Example:           `  flotilla context use prod`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeContexts),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			if !a.file.Has(name) {
				return a.noContext(name)
			}
			if err := a.editConfig(cmd.Context(), func(e *config.Editor) error { return e.Use(name) }); err != nil {
				return err
			}
			if a.context != name {
				a.warn(fmt.Sprintf("--context or FLOTILLA_CONTEXT still chooses %s", a.context))
			}
			return a.printer().Context(a.describeContext(name), fmt.Sprintf("Context %q is now the current one.", name))
		},
	}
}

func (a *app) contextDelete() *cobra.Command {
	return &cobra.Command{
		Use:               "delete NAME",
		Aliases:           []string{"rm"},
		Short:             "Remove a context and its login",
		Example:           `  flotilla context delete staging`,
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeContexts),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !a.file.Has(args[0]) {
				return a.noContext(args[0])
			}
			gone := a.describeContext(args[0])
			if err := a.editConfig(cmd.Context(), func(e *config.Editor) error { return e.Delete(gone.Name) }); err != nil {
				return err
			}
			if gone.Current && a.file.Has(a.context) {
				a.warn(fmt.Sprintf("the current context is now %s", a.context))
			}
			if err := a.endLogin(cmd.Context(), gone.Name, gone.Server); err != nil {
				return err
			}
			return a.printer().Context(gone, fmt.Sprintf("Context %q deleted.", gone.Name))
		},
	}
}

// saveContext gives a context this server and credential in place of any that
// it had, and more keys, of which "" removes one. It makes the context the current
// one, and returns the file that holds it.
func (a *app) saveContext(ctx context.Context, name string, c client.Config, more map[string]string) (file string, _ error) {
	values := config.Values{}
	for key, value := range more {
		values[key] = storable(key, value)
	}
	for key, value := range map[string]string{
		"server": c.Server, "ca-cert": c.CACert, "token": c.Token, "token-file": "", "client-cert": c.ClientCert, "client-key": c.ClientKey,
	} {
		values[key] = storable(key, value)
	}
	if err := a.editConfig(ctx, func(e *config.Editor) error { return errors.Join(e.Set(name, values), e.Use(name)) }); err != nil {
		return "", err
	}
	return a.configPath(), a.endLogin(ctx, name, c.Server)
}

// editConfig changes the config file, and the app's view of it.
func (a *app) editConfig(ctx context.Context, change func(*config.Editor) error) (err error) {
	path := a.configPath()
	if path == "" {
		return errors.New("there is no home directory for a config file: name one with --config")
	}
	if err := config.Edit(ctx, path, change); err != nil {
		return err
	}
	if a.file, err = config.Load(path); a.given("context", a.context) == "" {
		a.context = a.file.Current()
	}
	return err
}

func (a *app) describeContext(name string) view.Context {
	values := a.file.Values(name)
	c := view.Context{Name: name, Current: name == a.context, Server: values.Text("server"), Namespace: values.Text("namespace"), Credential: "none"}
	switch {
	case a.loginStore(name, c.Server).Exists():
		c.Credential = "login"
	case values.Text("token") != "":
		c.Credential = "token"
	case values.Text("token-file") != "":
		c.Credential = "token file"
	case values.Text("client-cert") != "":
		c.Credential = "certificate"
	}
	return c
}

func (a *app) noContext(name string) error {
	switch names := a.file.Names(); {
	case len(names) == 0:
		return fmt.Errorf("%s has no context: add one with flotilla login or flotilla context set", a.configPath())
	case name == "":
		return fmt.Errorf("no context is current: run flotilla context use with one of %s", some(names))
	default:
		return fmt.Errorf("%s has no context %.80q: choose one of %s", a.configPath(), name, some(names))
	}
}

func (a *app) completeContexts(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	_ = a.loadConfig(cmd) // A shell has no place for an error.
	return a.file.Names(), cobra.ShellCompDirectiveNoFileComp
}
