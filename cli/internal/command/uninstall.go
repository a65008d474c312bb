package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

type uninstallFlags struct {
	runFlags
	keepHistory, ignoreNotFound bool
	cascade                     choice
}

func (a *app) uninstall() *cobra.Command {
	f := uninstallFlags{cascade: newChoice("background", "background", "foreground", "orphan")}
	cmd := &cobra.Command{
		Use:     "uninstall RELEASE...",
		Aliases: []string{"delete", "del", "un"},
		Short:   "Delete a release's objects and its history",
		Long: `Delete a release's objects and its history, and report what was kept.

Objects annotated helm.sh/resource-policy: keep stay, as do the CRDs of crds/
and the namespace. Several releases go in order, until one fails.`,
		Example: `  flotilla uninstall web --cluster edge-1
  flotilla uninstall web db --cluster edge-1 --keep-history --wait`,
		Args:              arguments(1, anyNumber),
		ValidArgsFunction: a.completeReleases,
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := f.check(); err != nil {
				return err
			}
			return a.onEach(cmd.Context(), job{release: only(names), submit: f.changing(), run: func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error {
				var changes []*flotillav1.Change
				for _, name := range names {
					changes = append(changes, f.change(&flotillav1.ReleaseRef{Cluster: release.GetCluster(), Namespace: a.namespace, Name: name}))
				}
				switch {
				case f.isDryRun():
					return a.previewUninstalls(ctx, c, &f.runFlags, changes)
				case len(changes) == 1:
					return a.conclude(a.submit(ctx, c, &f.submitFlags, changes[0]))
				default:
					return a.submitAll(ctx, c, &f.submitFlags, changes, stopAtFailure)
				}
			}})
		},
	}
	flags := cmd.Flags()
	f.add(flags)
	flags.BoolVar(&f.keepHistory, "keep-history", false, "keep the history, so that the release can be rolled back")
	flags.BoolVar(&f.ignoreNotFound, "ignore-not-found", false, "succeed if there is no such release")
	flags.Var(&f.cascade, "cascade", "what happens to dependents such as Pods: background, foreground or orphan")
	return a.onClusters(cmd)
}

func (f *uninstallFlags) change(release *flotillav1.ReleaseRef) *flotillav1.Change {
	return &flotillav1.Change{Request: &flotillav1.Change_Uninstall{Uninstall: &flotillav1.UninstallReleaseRequest{
		Release:        release,
		Run:            f.runOptions(),
		Submit:         f.options(),
		Description:    f.description,
		KeepHistory:    f.keepHistory,
		IgnoreNotFound: f.ignoreNotFound,
		Cascade: map[string]flotillav1.Cascade{
			"foreground": flotillav1.Cascade_CASCADE_FOREGROUND,
			"orphan":     flotillav1.Cascade_CASCADE_ORPHAN,
		}[f.cascade.value],
	}}}
}

func (a *app) previewUninstalls(ctx context.Context, c *client.Client, flags *runFlags, changes []*flotillav1.Change) error {
	var previews []*flotillav1.PreviewReleaseResponse
	for _, change := range changes {
		preview, err := a.preview(ctx, c, flags.preview(change))
		if err != nil {
			return err
		}
		if preview.GetRevision() == nil {
			preview.Revision = &flotillav1.Revision{Release: change.GetUninstall().GetRelease()}
		}
		previews = append(previews, preview)
	}
	return a.printer().Plans(previews...)
}

// only returns the name if there is just one.
func only(names []string) string {
	if len(names) > 1 {
		return ""
	}
	return names[0]
}
