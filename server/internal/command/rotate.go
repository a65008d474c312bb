package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func rotateKey(config *store.Config) *cobra.Command {
	var add string
	var finish bool
	cmd := &cobra.Command{
		Use:   "rotate-key",
		Short: "Replace the root key; servers may be running",
		Long: `Replace the root key, in its file or Secret, with a new one. Servers may be running.
If this is interrupted, the key that is in place still works: run it again.

Where servers have copies of the key, or it is mounted read-only, rotate in steps:
--add a key, give it to every server, and --finish with that key.

The data key stays the same. Whoever has the old root key and an old copy of the
store can read new copies too: after a leak, use migrate --new-data-key.`,
		Example: `  flotilla-server rotate-key --data-dir /var/lib/flotilla
  flotilla-server rotate-key --storage crd --key-secret flotilla-key

  flotilla-server rotate-key --key-file old.key --add new.key
  flotilla-server rotate-key --key-file new.key --finish`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			switch {
			case cmd.Flags().Changed("add") && add == "":
				return problem.New(problem.Invalid, "--add needs the name of a file")
			case add != "":
				if err := store.AddKey(ctx, *config, add); err != nil {
					return err
				}
				fmt.Fprintf(out, "Both %s and %s open the store.\nGive the new key to every server, then run rotate-key --finish with it.\n", config.KeyPlace(), add)
			case finish:
				dropped, err := store.DropOtherKeys(ctx, *config)
				if err != nil {
					return err
				}
				fmt.Fprintf(out, "Only %s opens the store; other keys dropped: %d.\nEarlier backups need the key of their time.\n", config.KeyPlace(), dropped)
			default:
				kept, err := store.RotateKey(ctx, *config)
				if err != nil {
					return err
				}
				fmt.Fprintf(out, "%s holds a new root key, the only one that opens the store: keep a copy somewhere else.\n", config.KeyPlace())
				fmt.Fprintf(out, "Earlier backups need the old key, which is in %s: move it somewhere safe, and delete it with the last of them.\n", kept)
				if config.Shared() && config.KeySecret == "" {
					fmt.Fprintln(cmd.ErrOrStderr(), "WARNING: a server that has its own copy of the old key needs the new one before its next start")
				}
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&add, "add", "", "only let the key in this file, which is created if missing, open the store as well")
	cmd.Flags().BoolVar(&finish, "finish", false, "only stop every key but the configured one from opening the store")
	cmd.MarkFlagsMutuallyExclusive("add", "finish")
	return cmd
}
