package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	"github.com/flotilla-sh/flotilla/internal/present"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type listFlags struct {
	view.ListOptions
	byDate, reverse  bool
	skew             bool
	limit, offset    int
	filter, selector string

	deployed, failed, pending, superseded, uninstalled, uninstalling bool
}

func (a *app) list() *cobra.Command {
	var f listFlags
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List releases",
		Long: `List the releases of a namespace, in all clusters unless some are chosen.
The server answers from its own store, so offline clusters are listed too.

Unless a single --cluster is given, each line also says if the cluster is offline,
and if the release has a newer chart on another of the clusters.`,
		Example: `  flotilla list -A
  flotilla list -A --skew
  flotilla list -n shop --cluster edge-1 --cluster edge-2
  flotilla list -A --cluster-selector env=prod --failed -o json`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.showList(cmd, &f) },
	}
	a.addAllNamespaces(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&f.Short, "short", "q", false, "print only the names")
	flags.BoolVar(&f.skew, "skew", false, "show only releases whose chart differs between clusters, with the clusters of each version")
	flags.BoolVar(&f.NoHeaders, "no-headers", false, "leave out the table's first line")
	flags.StringVar(&f.TimeFormat, "time-format", "", `layout of times, as Go writes it: "2006-01-02 15:04"`)
	flags.BoolVarP(&f.byDate, "date", "d", false, "sort by time of deployment, oldest first")
	flags.BoolVarP(&f.reverse, "reverse", "r", false, "reverse the order")
	flags.IntVarP(&f.limit, "max", "m", 256, "the most releases to show, 0 for all")
	flags.IntVar(&f.offset, "offset", 0, "how many releases to skip")
	flags.StringVarP(&f.filter, "filter", "f", "", "regular expression that names must match")
	flags.StringVarP(&f.selector, "selector", "l", "", "selector that a release's labels must match, such as team=shop")
	flags.BoolVar(&f.deployed, "deployed", false, "show deployed releases; with no such flag, every status is shown")
	flags.BoolVar(&f.failed, "failed", false, "show failed releases")
	flags.BoolVar(&f.pending, "pending", false, "show releases that are being installed, upgraded or rolled back")
	flags.BoolVar(&f.superseded, "superseded", false, "show superseded revisions")
	flags.BoolVar(&f.uninstalled, "uninstalled", false, "show releases that were uninstalled with --keep-history")
	flags.BoolVar(&f.uninstalling, "uninstalling", false, "show releases that are being uninstalled")
	return cmd
}

func (a *app) showList(cmd *cobra.Command, f *listFlags) error {
	if f.offset < 0 {
		return errors.New("--offset must not be negative")
	}
	if f.skew && a.oneCluster() {
		return errors.New("--skew compares clusters: choose several, or leave out --cluster for all")
	}
	releases, err := a.listReleases(cmd.Context(), f)
	if err == nil && !a.oneCluster() && (f.skew || !f.Short) {
		f.Spread, err = a.spread(cmd.Context(), f, releases)
	}
	if err != nil {
		return err
	}
	if len(releases) == 0 && !a.allNamespaces && a.namedNamespace(cmd) == "" && a.format == view.Table && !f.Short && !f.NoHeaders {
		defer a.tell("That is the namespace default: -n names another, and -A shows all.")
	}
	f.sort(releases)
	show := a.printer().Releases
	if f.skew {
		releases, show = f.Spread.Skewed(releases), a.printer().Skew
	}
	releases = releases[min(f.offset, len(releases)):]
	if f.limit > 0 && len(releases) > f.limit {
		if !cmd.Flags().Changed("max") {
			a.warn(fmt.Sprintf("showing %d of %d releases: --max 0 shows all", f.limit, len(releases)))
		}
		releases = releases[:f.limit]
	}
	return show(releases, f.ListOptions)
}

func (a *app) listReleases(ctx context.Context, f *listFlags) ([]*flotillav1.Revision, error) {
	return gatherClusters(ctx, a, func(ctx context.Context, c *client.Client, cluster string) ([]*flotillav1.Revision, error) {
		request := &flotillav1.ListReleasesRequest{Cluster: cluster, Filter: f.filter, PageSize: largePage}
		if !a.allNamespaces {
			request.Namespace = a.namespace
		}
		return f.fetch(ctx, c, request)
	})
}

// spread compares the listed releases across the chosen clusters.
func (a *app) spread(ctx context.Context, f *listFlags, listed []*flotillav1.Revision) (*present.Spread, error) {
	c, err := a.connect()
	if err == nil && (len(f.statuses()) > 0 || f.selector != "") {
		// A failed release is behind a deployed one even if only the first is shown.
		listed, err = a.listReleases(ctx, &listFlags{filter: f.filter})
	}
	if err != nil {
		return nil, err
	}
	clusters, err := listClusters(ctx, c, "")
	return present.NewSpread(listed, clusters), err
}

func (f *listFlags) statuses() []flotillav1.Status {
	var statuses []flotillav1.Status
	add := func(wanted bool, these ...flotillav1.Status) {
		if wanted {
			statuses = append(statuses, these...)
		}
	}
	add(f.deployed, flotillav1.Status_STATUS_DEPLOYED)
	add(f.failed, flotillav1.Status_STATUS_FAILED)
	add(f.pending, flotillav1.Status_STATUS_PENDING_INSTALL, flotillav1.Status_STATUS_PENDING_UPGRADE, flotillav1.Status_STATUS_PENDING_ROLLBACK)
	add(f.superseded, flotillav1.Status_STATUS_SUPERSEDED)
	add(f.uninstalled, flotillav1.Status_STATUS_UNINSTALLED)
	add(f.uninstalling, flotillav1.Status_STATUS_UNINSTALLING)
	return statuses
}

func (f *listFlags) fetch(ctx context.Context, c *client.Client, request *flotillav1.ListReleasesRequest) ([]*flotillav1.Revision, error) {
	statuses := f.statuses()
	if !f.superseded || len(statuses) > 1 {
		request.Statuses, request.Selector = statuses, f.selector
		return collect(c.ListReleases(ctx, request), 0)
	}
	// No latest revision is superseded, so this flag alone asks for the earlier ones.
	selector, err := labels.Parse(f.selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	releases, err := collect(c.ListReleases(ctx, request), 0)
	if err != nil {
		return nil, err
	}
	return gather(ctx, releases, func(ctx context.Context, latest *flotillav1.Revision) ([]*flotillav1.Revision, error) {
		history, err := c.Releases().GetReleaseHistory(ctx, &flotillav1.GetReleaseHistoryRequest{Release: latest.GetRelease()})
		return slices.DeleteFunc(history.GetRevisions(), func(r *flotillav1.Revision) bool {
			return r.GetStatus() != flotillav1.Status_STATUS_SUPERSEDED || !selector.Matches(labels.Set(helmrecord.Labels(r)))
		}), err
	})
}

// sort keeps the server's order, by cluster and namespace, among equals.
func (f *listFlags) sort(releases []*flotillav1.Revision) {
	slices.SortStableFunc(releases, func(a, b *flotillav1.Revision) int {
		if f.byDate {
			return a.GetLastDeployed().AsTime().Compare(b.GetLastDeployed().AsTime())
		}
		return cmp.Compare(a.GetRelease().GetName(), b.GetRelease().GetName())
	})
	if f.reverse {
		slices.Reverse(releases)
	}
}
