package command

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func verify(config *store.Config) *cobra.Command {
	return &cobra.Command{
		Use:   "verify [BACKUP]",
		Short: "Check everything in the store, or in a backup",
		Long: `Check that every record and blob of the store, or of a backup, decrypts, that every
blob has its digest, and that every blob that a release needs is there.

Nothing is changed, and the server may be running.`,
		Example: `  flotilla-server verify --data-dir data
  flotilla-server verify monday.db --key-file root.key`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var backup string
			if len(args) > 0 {
				if backup = args[0]; backup == "" {
					return problem.New(problem.Invalid, "the name of the backup is empty")
				}
			}
			report, err := store.Verify(cmd.Context(), *config, backup, references)
			if err != nil {
				return err
			}
			printReport(cmd.OutOrStdout(), report)
			if len(report.Faults) > 0 {
				return problem.New(problem.Storage, "the store is damaged: restore a sound backup with flotilla-server restore")
			}
			fmt.Fprintln(cmd.OutOrStdout(), "No faults.")
			return nil
		},
	}
}

func references(ctx context.Context, s *store.Store) (map[string]string, error) {
	return release.NewLedger(s).References(ctx)
}

func printReport(out io.Writer, report *store.Report) {
	fmt.Fprintf(out, "Store %s, epoch %d: %d records, %d blobs.\n", report.ID, report.Epoch, report.Records, report.Blobs)
	for _, fault := range report.Faults {
		fmt.Fprintln(out, "Fault:", fault)
	}
}
