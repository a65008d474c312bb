package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func restore(config *store.Config) *cobra.Command {
	options := store.RestoreOptions{References: references}
	cmd := &cobra.Command{
		Use:   "restore BACKUP",
		Short: "Make a backup the store, on any driver",
		Long: `Verify a backup, and make it the store that the flags name, whichever driver it was
made from. Every server must be stopped, and the backup's root key at
DATA-DIR/root.key, --key-file or --key-secret.

The store gets a new epoch, so that clusters accept it over the one that it replaces.`,
		Example: `  flotilla-server restore monday.db --data-dir new --key-file root.key
  flotilla-server restore monday.db --storage crd --key-secret flotilla-key --replace`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			restored, err := store.Restore(cmd.Context(), *config, args[0], options)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			printReport(out, &restored.Report)
			if restored.Replaced != "" {
				fmt.Fprintf(out, "The previous store is now in %s.\n", restored.Replaced)
			}
			if restored.Unsaved != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "WARNING: its blobs are only in %s, where the restored store will collect them: copy that before starting a server (%v)\n", config.Objects, restored.Unsaved)
			}
			fmt.Fprintf(out, "Restored to %s. Start the server with the root key %s.\n", config.Place(), config.KeyPlace())
			fmt.Fprintln(out, trustWarning)
			if restored.ClockBehind {
				fmt.Fprintln(cmd.ErrOrStderr(), "WARNING: this machine's clock is behind the store's last epoch, so a cluster may have seen a higher one: if the clock is wrong, set it and restore again")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&options.Replace, "replace", false, "replace the store that is there, which is kept in the data directory")
	cmd.Flags().BoolVar(&options.AllowDamage, "allow-damage", false, "restore a backup in which verify finds faults")
	return cmd
}
