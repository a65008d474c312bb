package command

import (
	"errors"

	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/cli/internal/source"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// chartFlags belong to the commands that make a revision from a chart.
type chartFlags struct {
	applyFlags
	chart      source.ChartOptions
	values     source.ValuesOptions
	postRender source.PostRenderOptions

	createNamespace, rollbackOnFailure bool
	skipCRDs, upgradeCRDs              bool
	skipSchema, subchartNotes          bool
	enableDNS, hideNotes, hideSecret   bool
}

func (f *chartFlags) add(flags *pflag.FlagSet) {
	f.applyFlags.add(flags)
	f.chart.AddFlags(flags)
	f.values.AddFlags(flags)
	f.postRender.AddFlags(flags)
	f.drift.add(flags)
	flags.BoolVar(&f.createNamespace, "create-namespace", false, "create the namespace of a new release if it is missing")
	flags.BoolVar(&f.rollbackOnFailure, "rollback-on-failure", false, "on failure, return to the last good revision, or uninstall a new release; implies --wait (also --atomic)")
	alias(flags, "atomic", "rollback-on-failure")
	flags.BoolVar(&f.skipCRDs, "skip-crds", false, "leave out the chart's crds/ folder")
	flags.BoolVar(&f.upgradeCRDs, "upgrade-crds", false, "also update those CRDs of crds/ that exist")
	flags.BoolVar(&f.skipSchema, "skip-schema-validation", false, "don't check the values against the chart's schema")
	flags.BoolVar(&f.apply.SkipValidation, "disable-openapi-validation", false, "let Kubernetes drop unknown fields rather than refuse them")
	flags.BoolVar(&f.apply.TakeOwnership, "take-ownership", false, "take over objects that exist and belong to another release, or to none")
	flags.StringToStringVarP(&f.labels, "labels", "l", nil, "labels of the release, as a=1,b=2; on an upgrade, a=null removes one")
	flags.BoolVar(&f.subchartNotes, "render-subchart-notes", false, "include the notes of subcharts")
	flags.BoolVar(&f.hideNotes, "hide-notes", false, "don't print the chart's notes")
	flags.BoolVar(&f.hideSecret, "hide-secret", false, "with --dry-run, leave Secrets out of the output")
	flags.BoolVar(&f.enableDNS, "enable-dns", false, "let getHostByName resolve names, where the chart is rendered on this machine")
}

func (f *chartFlags) check() error {
	switch {
	case f.skipCRDs && f.upgradeCRDs:
		return errors.New("use either --skip-crds or --upgrade-crds, not both")
	case f.hideSecret && f.dryRun.value == dryRunNone:
		return errors.New("--hide-secret needs --dry-run")
	default:
		return f.applyFlags.check()
	}
}

func (f *chartFlags) crdPolicy() flotillav1.CrdPolicy {
	switch {
	case f.skipCRDs:
		return flotillav1.CrdPolicy_CRD_POLICY_SKIP
	case f.upgradeCRDs:
		return flotillav1.CrdPolicy_CRD_POLICY_UPGRADE
	default:
		return flotillav1.CrdPolicy_CRD_POLICY_UNSPECIFIED
	}
}
