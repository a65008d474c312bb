package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func raiseEpoch(config *store.Config) *cobra.Command {
	var takeBack bool
	cmd := &cobra.Command{
		Use:   "raise-epoch",
		Short: "Make clusters accept a store that was put back by other tools",
		Long: `Give the store a new epoch, as restore does. Run it before starting a server on a
store that has gone back in time by other means: pg_restore, a point-in-time
recovery, a failover that lost writes, or a restore of etcd or of a volume.`,
		Example: `  pg_restore --dbname flotilla monday.dump
  flotilla-server raise-epoch --storage postgres --postgres-url postgres://db/flotilla --key-file root.key`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			epoch, err := store.RaiseEpoch(cmd.Context(), *config, takeBack)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "The store has epoch %d.\n%s\n", epoch, trustWarning)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&takeBack, "take-back", false, "use again a store that was migrated away; stop the servers on its copy first")
	return cmd
}

const trustWarning = "Clusters and tokens removed since this state of the store are trusted again: remove them once more."
