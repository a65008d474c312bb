package command

import (
	"context"
	"fmt"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// deploy carries out an install or an upgrade, or its dry run. The function
// makes the change from the release and the chart.
func (a *app) deploy(ctx context.Context, flags *chartFlags, name, chartRef string, changeOf func(*flotillav1.ReleaseRef, *flotillav1.ChartInput) *flotillav1.Change) error {
	if flags.enableDNS {
		return errEnableDNS
	}
	// The connection is made while the chart loads.
	t, err := a.releaseTargets(ctx)
	if err != nil {
		return err
	}
	d, err := a.draft(ctx, flags, chartRef)
	if err != nil {
		return err
	}
	if err := d.share(ctx, t); err != nil {
		return err
	}
	return a.runJob(ctx, t, job{
		release: name, submit: flags.changing(), verbose: a.debug, notes: !flags.hideNotes,
		run: func(ctx context.Context, a *app, c *client.Client, release *flotillav1.ReleaseRef) error {
			own := d.forCluster()
			return a.deployDraft(ctx, c, own, name, changeOf(release, own.input))
		},
	})
}

func (a *app) deployDraft(ctx context.Context, c *client.Client, d *draft, name string, change *flotillav1.Change) error {
	flags := d.flags
	request := flags.preview(change)
	request.IgnoreHistory = flags.isDryRun() && change.GetInstall() != nil
	if err := a.postRender(ctx, c, d, request); err != nil {
		return err
	}
	if flags.isDryRun() {
		preview, err := a.preview(ctx, c, request, d.unsent()...)
		if err != nil {
			return err
		}
		if flags.dryRun.value == dryRunServer {
			a.tell("%s", view.PlanText(preview))
		}
		return a.printDryRun(d, preview.GetRevision(), preview.GetContent())
	}

	operation, err := a.submit(ctx, c, &flags.submitFlags, change, d.unsent()...)
	if !succeeded(operation) {
		return a.conclude(operation, err)
	}
	show := a.sections(flags)
	switch {
	case operation.GetVerb() == flotillav1.Verb_VERB_UPGRADE:
		show.Headline = fmt.Sprintf("Release %q has been upgraded.", name)
	case change.GetUpgrade() != nil:
		show.Headline = fmt.Sprintf("Release %q does not exist. Installing it now.", name)
	}
	return a.printRevision(ctx, c, operation, show)
}

func (a *app) sections(flags *chartFlags) view.Sections {
	return view.Sections{Values: a.debug, Manifest: a.debug || flags.isDryRun(), HideNotes: flags.hideNotes}
}

func (a *app) printDryRun(d *draft, revision *flotillav1.Revision, content *flotillav1.RevisionContent) error {
	if d.flags.hideSecret {
		view.HideSecrets(content)
	}
	if a.format != view.Table {
		// Helm's JSON holds the chart's files, which need not come back from the server.
		bundle, err := chart.Load(d.content[0])
		if err != nil {
			return err
		}
		if content.ChartFiles, err = bundle.ChartFiles(); err != nil {
			return err
		}
	}
	return a.printer().Revision(revision, content, a.sections(d.flags))
}

// printRevision prints the revision that an operation made or tested. Its
// content is fetched only if the output shows it.
func (a *app) printRevision(ctx context.Context, c *client.Client, operation *flotillav1.Operation, show view.Sections) error {
	content := &flotillav1.RevisionContent{Notes: operation.GetNotes()}
	if a.format != view.Table || show.Manifest {
		stored, err := c.Releases().GetReleaseContent(ctx, &flotillav1.GetReleaseContentRequest{
			Release: operation.GetRelease(), Revision: operation.GetRevision().GetNumber(), ChartFiles: a.format != view.Table,
		})
		if err == nil {
			content = stored.GetContent()
		} else {
			// The exit status is the operation's: a script must not repeat what is done.
			a.warn(fmt.Sprintf("the revision's chart, values and manifest are left out: %s", err))
		}
	}
	return a.printer().Revision(operation.GetRevision(), content, show)
}
