package command

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func migrate(from *store.Config) *cobra.Command {
	named := store.Config{FlagPrefix: "to-"}
	options := store.MigrateOptions{References: references}
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Copy the store to another driver or blob store, and verify the copy",
		Long: `Copy the store that the usual flags name to the empty place that the --to- flags
name, and verify the copy. What no --to- flag names stays as it is. Stop every
server first, and start them on the copy afterwards: agents, tokens and queued
operations go on as before.

The source is then marked as moved, so that no server starts on it by mistake.
No server starts on an unfinished copy either: run the same command again.`,
		Example: `  flotilla-server migrate --data-dir data --to-storage postgres --to-postgres-url postgres://db/flotilla
  flotilla-server migrate --data-dir data --to-storage crd --to-key-secret flotilla-key
  flotilla-server migrate --data-dir data --to-blob-store s3 --to-blob-container charts
  flotilla-server migrate --data-dir data --to-data-dir new --new-data-key`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			to, out := target(*from, named), cmd.OutOrStdout()
			if (named.Kubeconfig != "" || named.Namespace != "") && !to.UsesCluster() {
				return problem.New(problem.Invalid, "--to-kubeconfig and --to-namespace have no effect on this copy: give --to-storage configmap, secret or crd, or --to-key-secret")
			}
			options.Progress = func(step string) { fmt.Fprintln(cmd.ErrOrStderr(), step+"...") }
			report, err := store.Migrate(cmd.Context(), *from, to, options)
			if err != nil {
				return err
			}
			printReport(out, report)
			fmt.Fprintf(out, "Copied and verified. Start the server on:\n  records   %s\n  blobs     %s\n  root key  %s\n", to.Place(), to.Objects, to.KeyPlace())
			switch {
			case options.KeepSource:
				fmt.Fprintln(cmd.ErrOrStderr(), "WARNING: servers still start on the source. Never let both stores reach the same agents.")
			case !from.SameRecords(to):
				fmt.Fprintf(out, "No server starts on %s any more; its records are yours to delete.\n", from.Place())
				if to.KeyPlace() == from.KeyPlace() {
					fmt.Fprintf(cmd.ErrOrStderr(), "WARNING: the copy can't be read without %s: keep that when you delete the source.\n", to.KeyPlace())
				}
			}
			if options.NewDataKey && from.KeyPlace() == to.KeyPlace() {
				fmt.Fprintln(cmd.ErrOrStderr(), "WARNING: the copy has the source's root key. If that has leaked, run rotate-key before migrating, or give --to-key-file.")
			}
			if from.Objects.External() && from.Objects.String() != to.Objects.String() {
				fmt.Fprintf(out, "The copy does not use %s.\n", from.Objects)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&named.Driver, "to-storage", "", "driver of the copy: sqlite, postgres, configmap, secret or crd")
	flags.StringVar(&named.DataDir, "to-data-dir", "", "data directory of the copy")
	flags.StringVar(&named.PostgresURL, "to-postgres-url", "", "database of the copy")
	flags.StringVar(&named.Kubeconfig, "to-kubeconfig", "", "cluster of the copy")
	flags.StringVar(&named.Namespace, "to-namespace", "", "namespace of the copy")
	flags.StringVar(&named.KeyFile, "to-key-file", "", "file of the copy's root key; if missing, it is created")
	flags.StringVar(&named.KeySecret, "to-key-secret", "", "Secret of the copy's root key; if missing, it is created")
	named.Objects.AddFlags(flags, named.FlagPrefix)
	// Unset is not inline here: it leaves the blobs in the kind of place they are in.
	named.Objects.Provider, flags.Lookup("to-blob-store").DefValue = "", ""
	flags.BoolVar(&options.NewDataKey, "new-data-key", false, "encrypt the copy under a new data key, and a new root key if the copy's is missing")
	flags.BoolVar(&options.KeepSource, "keep-source", false, "leave the source usable, for a rehearsal")
	flags.BoolVar(&options.AllowDamage, "allow-damage", false, "copy a source in which verify finds faults")
	return cmd
}

// target fills in from the source what the --to- flags leave open.
func target(from, to store.Config) store.Config {
	to.Driver, to.DataDir = cmp.Or(to.Driver, from.Driver), cmp.Or(to.DataDir, from.DataDir)
	to.Kubeconfig, to.Namespace = cmp.Or(to.Kubeconfig, from.Kubeconfig), cmp.Or(to.Namespace, from.Namespace)
	to.DigestAlgo = from.DigestAlgo
	if to.Driver == store.Postgres {
		to.PostgresURL = cmp.Or(to.PostgresURL, from.PostgresURL)
	}
	if to.KeyFile == "" && to.KeySecret == "" {
		to.KeyFile, to.KeySecret = from.KeyFile, from.KeySecret
	}
	// Stray settings are left for the store to refuse.
	if to.Objects.Provider == "" && to.Objects.Check() == nil {
		to.Objects = from.Objects
	}
	return to
}
