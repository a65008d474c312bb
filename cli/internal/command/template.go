package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type templateFlags struct {
	installFlags
	outputFlags
	validate, isUpgrade bool
	kubeVersion         string
	apiVersions         []string
}

func (a *app) template() *cobra.Command {
	var f templateFlags
	cmd := &cobra.Command{
		Use:   "template [NAME] CHART",
		Short: "Render a chart and print its manifest",
		Long: `Render a chart and print its manifest. CHART is as for install.

Without a cluster this needs no server, and gives what "helm template" does.
With --cluster, the chart sees that cluster's version, APIs and objects, and
--dry-run=server also has the cluster check the result.

The other flags of install are accepted too, so that one set serves both commands.`,
		Example: `  flotilla template web ./chart -f prod.yaml
  flotilla template web ./chart --kube-version 1.34 --show-only templates/deployment.yaml
  flotilla template web ./chart --cluster edge-1 -n shop`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, chartRef, err := f.nameAndChart(args, "release-name")
			if err != nil {
				return err
			}
			return a.runTemplate(cmd.Context(), &f, name, chartRef)
		},
	}
	f.add(cmd.Flags())
	return a.onClusters(cmd)
}

func (f *templateFlags) add(flags *pflag.FlagSet) {
	install := pflag.NewFlagSet("install", pflag.ContinueOnError)
	f.installFlags.add(install)
	install.VisitAll(func(flag *pflag.Flag) {
		switch flag.Name {
		case "detach", "idempotency-key", "offline", "offline-expiry", "dry-run", "hide-secret":
			return
		case "description", "force-conflicts", "force-replace", "generate-name", "helm-record", "hide-notes", "labels", "recreate-immutable",
			"render-subchart-notes", "replace", "rollback-on-failure", "server-side", "timeout", "wait", "wait-for-jobs":
			// Helm's template takes these, though they change nothing that it prints.
			flag.Hidden = true
		}
		flags.AddFlag(flag)
	})
	f.dryRun = newChoice("", dryRunClient, dryRunServer)
	f.dryRun.addOptional(flags, "dry-run", dryRunClient, "", "client to ask no cluster, or server to have the cluster check the objects too")
	flags.BoolVar(&f.validate, "validate", false, "the same as --dry-run=server")
	flags.Lookup("validate").Hidden = true
	flags.BoolVar(&f.isUpgrade, "is-upgrade", false, "set .Release.IsUpgrade in place of .Release.IsInstall")
	flags.StringVar(&f.kubeVersion, "kube-version", "", "Kubernetes version to render for, in place of a cluster's")
	flags.StringSliceVarP(&f.apiVersions, "api-versions", "a", nil, "APIs to add to .Capabilities.APIVersions, in place of a cluster's (repeatable)")
	f.outputFlags.add(flags)
}

// offline reports whether the chart is rendered without asking a cluster.
func (a *app) offline(f *templateFlags) (bool, error) {
	local := f.kubeVersion != "" || len(f.apiVersions) > 0 || f.enableDNS
	switch {
	case f.validate && f.dryRun.value != "":
		return false, errors.New("use either --validate or --dry-run, not both")
	case f.checked() && local:
		return false, errors.New("--kube-version, --api-versions and --enable-dns render without a cluster, so they can't go with --dry-run=server")
	case f.checked():
		return false, nil
	case local && a.hasTarget() && f.dryRun.value == "":
		a.warn("no cluster is asked, as --kube-version, --api-versions and --enable-dns render without one")
	}
	return local || !a.hasTarget() || f.dryRun.value == dryRunClient, nil
}

func (f *templateFlags) checked() bool { return f.validate || f.dryRun.value == dryRunServer }

func (a *app) runTemplate(ctx context.Context, f *templateFlags, name, chartRef string) error {
	offline, err := a.offline(f)
	if err != nil {
		return err
	}
	d, err := a.draft(ctx, &f.chartFlags, chartRef)
	if err != nil {
		return err
	}
	in := chart.Input{
		Release:   &flotillav1.ReleaseRef{Namespace: a.namespace, Name: name},
		IsUpgrade: f.isUpgrade, KubeVersion: f.kubeVersion, APIVersions: f.apiVersions,
	}
	show := func(a *app, out *chart.Output, err error) error {
		if broken, ok := errors.AsType[unparsable](err); ok {
			return a.printUnparsable(broken)
		}
		if err != nil {
			return err
		}
		output := f.outputFlags
		if a.turn != nil && output.dir != "" {
			output.dir = filepath.Join(output.dir, a.turn.result.Cluster)
		}
		return a.printTemplate(&output, name, f.documents(out, f.noHooks))
	}
	if offline {
		out, err := a.render(ctx, d, in, nil)
		return show(a, out, err)
	}

	t, err := a.releaseTargets(ctx)
	if err != nil {
		return err
	}
	if err := d.share(ctx, t); err != nil {
		return err
	}
	return a.runJob(ctx, t, job{release: name, run: func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error {
		out, err := a.renderFor(ctx, c, release, f, d.forCluster(), in)
		return show(a, out, err)
	}})
}

// renderFor renders a chart as a cluster sees it.
func (a *app) renderFor(ctx context.Context, c *client.Client, release *flotillav1.ReleaseRef, f *templateFlags, d *draft, in chart.Input) (*chart.Output, error) {
	request := &flotillav1.PreviewReleaseRequest{Change: f.change(release, d.input), IgnoreHistory: true, IsUpgrade: f.isUpgrade}
	rendered, err := a.remoteFiles(ctx, c, d, request)
	if err != nil {
		return nil, err
	}
	// The rest is done here, as only the chart has the text of its CRDs.
	out, err := a.render(ctx, d, in, rendered.GetFiles())
	if err != nil || !f.checked() {
		return out, err
	}
	// What the cluster checks is what is printed, random values included.
	if err := d.useFiles(out.Files, rendered.GetRevision().GetNumber()); err != nil {
		return nil, err
	}
	_, err = a.preview(ctx, c, request, d.unsent()...)
	return out, err
}

// printUnparsable shows, with --debug, the text that the error's line numbers refer to.
func (a *app) printUnparsable(broken unparsable) error {
	if !a.debug {
		return fmt.Errorf("%w\nAdd --debug to see what the templates gave", broken.error)
	}
	var documents []view.Document
	for _, path := range slices.Sorted(maps.Keys(broken.files)) {
		documents = append(documents, view.Document{Path: path, Content: broken.files[path]})
	}
	return errors.Join(broken.error, a.printer().Rendered(view.Join(documents)))
}
