package command

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func backup(config *store.Config) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the store to a new file; the server may be running",
		Long: `Copy the store, as it is at one moment, to a new file. The server may be running.

The backup has the same form for every driver, and holds the blobs wherever they
are kept. It is encrypted like the store, and does not hold the root key.

With - as FILE it goes to standard output, which is the way out of a Pod. It is
first made in the temporary directory.`,
		Example: `  flotilla-server backup monday.db --data-dir data
  flotilla-server backup monday.db --storage crd --key-secret flotilla-key`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			place, report, save := args[0], cmd.OutOrStdout(), store.Backup
			if place == "-" {
				place, report = "standard output", cmd.ErrOrStderr()
				save = func(ctx context.Context, config store.Config, _ string) (*store.Saved, error) {
					return streamBackup(ctx, config, cmd.OutOrStdout())
				}
			}
			saved, err := save(cmd.Context(), *config, place)
			if err != nil {
				return err
			}
			fmt.Fprintf(report, "Backed up store %s to %s.\n", saved.ID, place)
			if saved.KeyError != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "WARNING: it cannot be restored without the root key, which is not in it and was not found here: %v\n", saved.KeyError)
			} else {
				fmt.Fprintf(report, "It cannot be restored without the root key, which is not in it: keep a copy of %s somewhere else.\n", config.KeyPlace())
			}
			return nil
		},
	}
}

// streamBackup writes nothing until the backup is whole and has been checked.
func streamBackup(ctx context.Context, config store.Config, out io.Writer) (*store.Saved, error) {
	dir, err := os.MkdirTemp("", "flotilla-backup-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "backup.db")
	saved, err := store.Backup(ctx, config, path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A reader that goes away ends this process by SIGPIPE, which must leave no copy.
	_ = os.RemoveAll(dir)
	_, err = io.Copy(out, file)
	return saved, err
}
