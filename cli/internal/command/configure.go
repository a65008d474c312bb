package command

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/logging"
	"github.com/flotilla-sh/flotilla/internal/settings"
)

// printsMarkdown is the annotation of a command that takes -o markdown.
const printsMarkdown = "flotilla-markdown"

// configure completes a command's flags from the environment and the config file.
func (a *app) configure(cmd *cobra.Command) error {
	doubtful, err := a.restoreHelmFlags(cmd)
	if err != nil {
		return err
	}
	if err := checkRefusedFlags(cmd.Flags()); err != nil {
		return err
	}
	a.typed = map[string]bool{}
	cmd.Flags().Visit(func(flag *pflag.Flag) { a.typed[canonical(flag)] = true })

	open := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if a.settable(flag) {
			open.AddFlag(flag)
		}
	})
	values, err := a.configuredValues(cmd)
	if err != nil {
		return err
	}
	// One file serves every command, so it may hold the flags of any.
	err = settings.ResolveValues(open, a.findConfig(), values, func(key string) bool { return anyHasFlag(cmd.Root(), key) })
	if err != nil {
		return err
	}
	if a.format == view.Markdown && cmd.Annotations[printsMarkdown] == "" {
		return fmt.Errorf("%s has no Markdown output: use -o table, json or yaml", cmd.CommandPath())
	}
	if a.namespace == "" {
		a.namespace = "default"
	}
	if err := a.checkHelmNamespace(cmd, doubtful); err != nil {
		return err
	}
	if a.debug && !cmd.Flags().Changed("log-level") {
		a.log.Level = "debug"
	}
	if _, err := logging.Setup("flotilla", a.remarks(), a.log); err != nil {
		return err
	}
	return a.startTrace(cmd)
}

// settable reports whether a flag may come from a variable or the config file.
func (a *app) settable(flag *pflag.Flag) bool {
	name := canonical(flag)
	switch {
	case name == "help" || name == "config" || flag.Annotations[typedOnly] != nil:
		return false
	case refusal(flag) != "":
		// FLOTILLA_KUBECONFIG is meant for a server or an agent in the same shell.
		return false
	case name == "cluster" || name == "cluster-selector":
		// Either on the command line replaces both.
		return !a.typedTarget()
	default:
		return !a.typed[name]
	}
}

// findConfig returns the config file, or "" if none is named and the default
// one does not exist.
func (a *app) findConfig() string {
	file := a.configPath()
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) && a.namedConfig() == "" {
		return ""
	}
	return file
}

func (a *app) namedConfig() string {
	return cmp.Or(a.configFile, os.Getenv(settings.Variable("config")))
}

// configPath returns where the config file is or would be, or "" without a home.
func (a *app) configPath() string {
	if named := a.namedConfig(); named != "" || configDir() == "" {
		return named
	}
	return filepath.Join(configDir(), "config.yaml")
}

// configDir returns the user's directory for the CLI, or "" without a home.
func configDir() string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		return filepath.Join(dir, "flotilla")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".config", "flotilla")
}

func anyHasFlag(cmd *cobra.Command, name string) bool {
	if flag := cmd.Flag(name); flag != nil {
		return refusal(flag) == ""
	}
	return slices.ContainsFunc(cmd.Commands(), func(child *cobra.Command) bool { return anyHasFlag(child, name) })
}
