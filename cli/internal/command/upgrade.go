package command

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type upgradeFlags struct {
	chartFlags
	install                      bool
	reset, reuse, resetThenReuse bool
}

func (a *app) upgrade() *cobra.Command {
	var f upgradeFlags
	cmd := &cobra.Command{
		Use:   "upgrade RELEASE CHART",
		Short: "Move a release to another chart or other values",
		Long: `Move a release to another chart or other values. CHART is as for install.

If no values are given, the current revision's are kept. If some are, they
replace them, unless --reuse-values or --reset-then-reuse-values is set.`,
		Example: `  flotilla upgrade web ./chart --cluster edge-1 --reuse-values --set image.tag=1.5
  flotilla upgrade --install web ./chart --cluster edge-1 -f prod.yaml --rollback-on-failure
  flotilla upgrade web ./chart --cluster-selector env=staging --parallel 4 --wait
  flotilla upgrade web ./chart --cluster ship-7 --offline=defer --offline-expiry 72h`,
		Args:              arguments(2, 2),
		ValidArgsFunction: thenFiles(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(); err != nil {
				return err
			}
			return a.deploy(cmd.Context(), &f.chartFlags, args[0], args[1], f.change)
		},
	}
	f.addUpgrading(cmd.Flags())
	return a.onClusters(cmd)
}

func (f *upgradeFlags) addUpgrading(flags *pflag.FlagSet) {
	f.add(flags)
	f.addReplacing(flags)
	flags.BoolVarP(&f.install, "install", "i", false, "install the release if it does not exist")
	flags.BoolVar(&f.reset, "reset-values", false, "drop the current revision's values")
	flags.BoolVar(&f.reuse, "reuse-values", false, "merge the given values over the current revision's, and keep the old chart's defaults")
	flags.BoolVar(&f.resetThenReuse, "reset-then-reuse-values", false, "merge the given values over the current revision's, and use the new chart's defaults")
}

func (f *upgradeFlags) change(release *flotillav1.ReleaseRef, input *flotillav1.ChartInput) *flotillav1.Change {
	return &flotillav1.Change{Request: &flotillav1.Change_Upgrade{Upgrade: &flotillav1.UpgradeReleaseRequest{
		Release:           release,
		Chart:             input,
		Apply:             f.applyOptions(),
		Run:               f.runOptions(),
		Record:            f.recordOptions(),
		Submit:            f.options(),
		Crds:              f.crdPolicy(),
		CreateNamespace:   f.createNamespace,
		RollbackOnFailure: f.rollbackOnFailure,
		Install:           f.install,
		ValuesMode:        f.valuesMode(),
	}}}
}

// valuesMode ranks the flags as Helm does when several are set.
func (f *upgradeFlags) valuesMode() flotillav1.ValuesMode {
	switch {
	case f.reset:
		return flotillav1.ValuesMode_VALUES_MODE_RESET
	case f.reuse:
		return flotillav1.ValuesMode_VALUES_MODE_REUSE
	case f.resetThenReuse:
		return flotillav1.ValuesMode_VALUES_MODE_RESET_THEN_REUSE
	default:
		return flotillav1.ValuesMode_VALUES_MODE_UNSPECIFIED
	}
}
