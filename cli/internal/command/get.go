package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) get() *cobra.Command {
	var format string
	all := a.getPart("all", "Print everything about a revision", func(p *view.Printer, stored view.Stored) error {
		if format != "" {
			return p.Formatted(stored, format)
		}
		return p.Revision(stored.GetRevision(), stored.GetContent(), view.Sections{Chart: true, Values: true, Manifest: true})
	})
	all.Flags().StringVar(&format, "template", "", "Go template for the output, such as {{.Release.Chart.Metadata.Version}}")

	var computed bool
	values := a.getPart("values", "Print the values that a revision was given", func(p *view.Printer, stored view.Stored) error {
		return p.Values(stored, computed)
	})
	values.Flags().BoolVarP(&computed, "all", "a", false, "include the chart's defaults")

	return parent(&cobra.Command{
		Use:   "get",
		Short: "Print what a revision was made from, and into",
		Example: `  flotilla get values web --cluster edge-1 -o yaml > values.yaml
  flotilla get manifest web --cluster edge-1 --revision 2`,
	},
		all,
		a.getPart("hooks", "Print a revision's hooks", (*view.Printer).Hooks),
		a.getPart("manifest", "Print a revision's manifest", (*view.Printer).Manifest),
		a.getPart("metadata", "Print a revision's chart, labels and status", (*view.Printer).Metadata),
		a.getPart("notes", "Print a revision's notes", (*view.Printer).Notes),
		values,
	)
}

func (a *app) getPart(part, short string, show func(*view.Printer, view.Stored) error) *cobra.Command {
	var revision revisionNumber
	cmd := &cobra.Command{
		Use:               part + " RELEASE",
		Short:             short,
		Example:           "  flotilla get " + part + " web --cluster edge-1\n  flotilla get " + part + " web --cluster edge-1 --revision 2",
		Args:              arguments(1, 1),
		ValidArgsFunction: firstOnly(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			var key string
			if part == "values" {
				key = "values"
			} else if format := cmd.Flags().Lookup("template"); format != nil && format.Value.String() != "" {
				key = "output"
			}
			return a.onEach(cmd.Context(), job{release: args[0], key: key, run: func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error {
				stored, err := c.Releases().GetReleaseContent(ctx, &flotillav1.GetReleaseContentRequest{
					Release: release, Revision: int32(revision), ChartFiles: part == "all",
				})
				if err != nil {
					return err
				}
				return show(a.printer(), stored)
			}})
		},
	}
	revision.add(cmd.Flags())
	return a.onClusters(cmd)
}
