package command

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/chart"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// installFlags belong to install and template.
type installFlags struct {
	chartFlags
	replace      bool
	generateName bool
	nameTemplate string
}

func (f *installFlags) add(flags *pflag.FlagSet) {
	f.chartFlags.add(flags)
	// Helm's is a switch here, and takes a word on an upgrade.
	flags.Lookup("server-side").NoOptDefVal = "true"
	flags.BoolVar(&f.replace, "replace", false, "reuse the name of a release that failed or was uninstalled")
	flags.BoolVarP(&f.generateName, "generate-name", "g", false, "name the release after the chart and the time, in place of NAME")
	flags.StringVar(&f.nameTemplate, "name-template", "", "name the release by a Go template, in place of NAME")
}

func (a *app) install() *cobra.Command {
	var f installFlags
	cmd := &cobra.Command{
		Use:   "install [NAME] CHART",
		Short: "Install a chart as a new release",
		Long: `Install a chart as a new release.

CHART is a directory, a .tgz, a URL, an oci:// reference, REPO/NAME from Helm's
list of repositories, or a name together with --repo.`,
		Example: `  flotilla install web ./chart --cluster edge-1 -n shop --create-namespace
  flotilla install web oci://registry.example.com/charts/web --version ^2 --cluster edge-1 --wait
  flotilla install web ./chart -f prod.yaml --set image.tag=1.4 --cluster edge-1 --dry-run=server`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(); err != nil {
				return err
			}
			if len(args) == 1 && f.generateName && f.key != "" {
				return errors.New("--idempotency-key can't guard --generate-name, as each run names another release: give a name")
			}
			name, chartRef, err := f.nameAndChart(args, "")
			if err != nil {
				return err
			}
			if f.dryRun.value == dryRunClient && (!a.hasTarget() || f.enableDNS) {
				return a.installOffline(cmd.Context(), &f, name, chartRef)
			}
			return a.deploy(cmd.Context(), &f.chartFlags, name, chartRef, f.change)
		},
	}
	f.add(cmd.Flags())
	return a.onClusters(cmd)
}

func (f *installFlags) change(release *flotillav1.ReleaseRef, input *flotillav1.ChartInput) *flotillav1.Change {
	return &flotillav1.Change{Request: &flotillav1.Change_Install{Install: &flotillav1.InstallReleaseRequest{
		Release:           release,
		Chart:             input,
		Apply:             f.applyOptions(),
		Run:               f.runOptions(),
		Record:            f.recordOptions(),
		Submit:            f.options(),
		Crds:              f.crdPolicy(),
		CreateNamespace:   f.createNamespace,
		RollbackOnFailure: f.rollbackOnFailure,
		Replace:           f.replace,
	}}}
}

// nameAndChart reads the arguments. The fallback, if any, is the name when
// neither they nor --name-template give one.
func (f *installFlags) nameAndChart(args []string, fallback string) (name, chartRef string, err error) {
	chartRef = args[len(args)-1]
	switch {
	case len(args) == 2 && (f.generateName || f.nameTemplate != ""):
		err = fmt.Errorf("the name %q is given, so leave out --generate-name and --name-template", args[0])
	case len(args) == 2:
		name = args[0]
	case f.nameTemplate != "":
		name, err = expandName(f.nameTemplate)
	case fallback != "":
		name = fallback
	case f.generateName:
		name = generatedName(chartRef, time.Now())
	default:
		err = errors.New("give both a name and a chart, or a chart and --generate-name")
	}
	return name, chartRef, err
}

func expandName(text string) (string, error) {
	parsed, err := template.New("--name-template").Funcs(sprig.TxtFuncMap()).Parse(text)
	if err != nil {
		return "", err
	}
	var name strings.Builder
	err = parsed.Execute(&name, nil)
	return name.String(), err
}

func generatedName(chartRef string, now time.Time) string {
	// What follows is a version, a tag or a digest, which no name may hold.
	stem := filepath.Base(chartRef)
	if end := strings.IndexAny(stem, ".:@"); end >= 0 {
		stem = stem[:end]
	}
	if stem == "" {
		stem = "chart"
	}
	return fmt.Sprintf("%s-%d", stem, now.Unix())
}

// installOffline is a client dry run that needs no server.
func (a *app) installOffline(ctx context.Context, f *installFlags, name, chartRef string) error {
	d, err := a.draft(ctx, &f.chartFlags, chartRef)
	if err != nil {
		return err
	}
	release := &flotillav1.ReleaseRef{Namespace: a.namespace, Name: name}
	out, err := a.render(ctx, d, chart.Input{Release: release}, nil)
	if err != nil {
		return err
	}
	now := timestamppb.Now()
	return a.printDryRun(d, &flotillav1.Revision{
		Release: release, Number: 1, Chart: out.Summary, Labels: f.labels, FirstDeployed: now, LastDeployed: now,
		Status: flotillav1.Status_STATUS_PENDING_INSTALL, Description: "Dry run complete",
	}, out.Content)
}
