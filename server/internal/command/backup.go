package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func backup(config *store.Config) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the store to a new file; the server may be running",
		Long: `Copy the store, as it is at one moment, to a new file. The server may be running.

The backup has the same form for every driver, and holds the blobs wherever they
are kept. It is encrypted like the store, and does not hold the root key.`,
		Example: `  flotilla-server backup monday.db --data-dir data
  flotilla-server backup monday.db --storage crd --key-secret flotilla-key`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" {
				return problem.New(problem.Invalid, "a backup cannot go to standard output: name a file")
			}
			saved, err := store.Backup(cmd.Context(), *config, args[0])
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Backed up store %s to %s.\n", saved.ID, args[0])
			if saved.KeyError != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "WARNING: it cannot be restored without the root key, which is not in it and was not found here: %v\n", saved.KeyError)
			} else {
				fmt.Fprintf(cmd.OutOrStdout(), "It cannot be restored without the root key, which is not in it: keep a copy of %s somewhere else.\n", config.KeyPlace())
			}
			return nil
		},
	}
}
