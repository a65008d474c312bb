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
	// One file serves every command, so it may hold the flags of any.
	err := settings.Resolve(open, a.findConfig(), func(key string) bool { return anyHasFlag(cmd.Root(), key) })
	if err != nil {
		return err
	}
	if a.format == view.Markdown && cmd.Annotations[printsMarkdown] == "" {
		return fmt.Errorf("%s has no Markdown output: use -o table, json or yaml", cmd.CommandPath())
	}
	if a.namespace == "" {
		a.namespace = "default"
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
		return !a.typed["cluster"] && !a.typed["cluster-selector"]
	default:
		return !a.typed[name]
	}
}

// findConfig returns the config file, or "" if none is named and the default
// one does not exist.
func (a *app) findConfig() string {
	if named := cmp.Or(a.configFile, os.Getenv(settings.Variable("config"))); named != "" {
		return named
	}
	dir := os.Getenv("XDG_CONFIG_HOME")
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(home, ".config")
	}
	file := filepath.Join(dir, "flotilla", "config.yaml")
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return file
}

func anyHasFlag(cmd *cobra.Command, name string) bool {
	if flag := cmd.Flag(name); flag != nil {
		return refusal(flag) == ""
	}
	return slices.ContainsFunc(cmd.Commands(), func(child *cobra.Command) bool { return anyHasFlag(child, name) })
}
