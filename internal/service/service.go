// Package service is what the two daemons' command lines share: sources of
// settings, logging, signals and the exit status.
package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/internal/reference"
	"github.com/flotilla-sh/flotilla/internal/settings"
	"github.com/flotilla-sh/flotilla/internal/version"
)

// Command returns the root command of flotilla-NAME, which calls run. Before it
// or a subcommand runs, flags are filled in from variables and the config file.
func Command(name string, run func(context.Context, hclog.Logger) error) *cobra.Command {
	var configFile string
	var logs logging.Options
	var profiles profiler
	// FLOTILLA_CONFIG is the CLI's, and often set in the shell that starts a daemon.
	variable := settings.Variable(name + "-config")
	root := &cobra.Command{
		Use:               "flotilla-" + name,
		Version:           version.String(),
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			ofDaemon := func(key string) bool { return cmd.Root().Flags().Lookup(key) != nil }
			return settings.Resolve(settable(cmd.Flags()), cmp.Or(configFile, os.Getenv(variable)), ofDaemon)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			log, err := logging.Setup(name, cmd.ErrOrStderr(), logs)
			if err != nil {
				return err
			}
			stop, err := profiles.start(cmd.Context(), log)
			if err != nil {
				return err
			}
			defer stop()
			return run(cmd.Context(), log)
		},
	}
	root.PersistentFlags().StringVar(&configFile, "config", "", "YAML file whose keys are the names of flags (variable "+variable+")")
	logs.AddFlags(root.Flags())
	profiles.addFlags(root.Flags())
	return root
}

// settable leaves out the flags that are no settings. FLOTILLA_VERSION, for one,
// is a likely name in an image or a script.
func settable(flags *pflag.FlagSet) *pflag.FlagSet {
	kept := pflag.NewFlagSet(flags.Name(), pflag.ContinueOnError)
	flags.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"config", "help", "version"}, flag.Name) {
			kept.AddFlag(flag)
		}
	})
	return kept
}

// Execute runs a command and returns the exit status. The first SIGINT or
// SIGTERM ends the command's context, and a second ends the process.
func Execute(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	root.AddCommand(reference.Command(""))
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(root.ErrOrStderr(), "Error:", err)
		return 1
	}
	return 0
}
