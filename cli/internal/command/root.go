package command

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/internal/version"
)

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "flotilla",
		Short: "Release Helm charts to many Kubernetes clusters",
		Long: `Flotilla releases Helm charts to many Kubernetes clusters, through one server.
A Helm command line works once --cluster is added.

A flag is also a variable (--cluster is FLOTILLA_CLUSTER) and a key of the config
file, and those apply to each command that has the flag. A few count only when
typed, such as --kube-context and the limits of a role.

Exit status: 0 done, 1 failed, 2 changes pending (with --detailed-exitcode),
3 stale plan, 4 incomplete (the operation goes on without the CLI).`,
		Example: `  export FLOTILLA_CONFIG=data/admin.yaml
  flotilla cluster add edge-1
  flotilla install web ./chart --cluster edge-1 --wait
  flotilla list -A`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Example == "" {
				return nil // Cobra's own help and completion work whatever the config holds.
			}
			return a.configure(cmd)
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	a.addGlobalFlags(root)

	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	add("Change releases:", a.install(), a.upgrade(), orRollout("undo", a.rollback()), a.uninstall(), a.test(), a.adopt(), a.eject(), a.suspend(), orRollout("resume", a.resume()))
	add("Plan and roll out:", a.plan(), a.apply(), a.rollout())
	add("Inspect releases and charts:", a.list(), orRollout("status", a.status()), a.drift(), a.history(), a.diff(), a.get(), a.template())
	add("Manage the fleet:", a.initCommand(), a.reset(), a.cluster(), a.operation(), a.doctor(), a.ui())
	add("Users and access:", a.login(), a.logout(), a.whoami(), a.contextCommand(), a.token(), a.access(), a.audit())
	root.AddCommand(a.version())
	return root
}

// parent returns a command that only holds others. Left to cobra, a misspelt
// child would print the help and succeed.
func parent(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	var names []string
	for _, child := range children {
		names = append(names, child.Name())
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("unknown command %q: %s has %s", args[0], cmd.CommandPath(), strings.Join(names, ", "))
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(children...)
	return cmd
}

const anyNumber = -1

// arguments checks the number of arguments, and shows the usage if it is wrong.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments: the usage is %s", cmd.UseLine())
		case most != anyNumber && len(args) > most:
			return fmt.Errorf("unexpected argument %q: the usage is %s", args[most], cmd.UseLine())
		default:
			return nil
		}
	}
}
