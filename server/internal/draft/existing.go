package draft

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// latest returns the latest revision of a release that Helm too would find.
func (d *Draft) latest() (*storev1.Revision, error) {
	if d.history().GetPurged() {
		return nil, problem.New(problem.ReleaseNotFound, "%s was uninstalled from elsewhere: install it again if it is wanted", release.Name(d.req.Release))
	}
	return release.Find(d.req.Release, d.history(), 0)
}

// actOn drafts a command on an existing revision that leaves Helm's other
// records as they are, and updates the revision's own if it has one.
func (d *Draft) actOn(ctx context.Context, revision *storev1.Revision) (err error) {
	if d.Verb == flotillav1.Verb_VERB_SYNC {
		d.req.Gate.Note(revision)
	} else if err := d.req.Gate.PassRevision(revision); err != nil {
		return err
	}
	d.source, d.chartFiles = revision, revision.GetChartFiles()
	d.Revision = proto.CloneOf(revision.GetSummary())
	d.input, d.helm, d.record = &plan.Input{}, &modulev1.HelmRecords{}, revision.GetHelmRecordUid() != ""
	for _, record := range d.situation.Inspection.GetHelmRecords() {
		d.helm.Keep = append(d.helm.Keep, record.GetRevision())
	}
	d.Content, err = d.ledger.Content(ctx, revision)
	return err
}

func (d *Draft) uninstall(ctx context.Context) error {
	options := d.req.Change.GetUninstall()
	latest := release.Latest(d.history())
	gone := latest.GetSummary().GetStatus() == release.Uninstalled
	switch {
	case latest == nil && options.GetIgnoreNotFound():
		return nil
	case latest == nil:
		return release.NotFound(d.req.Release)
	case gone && options.GetKeepHistory():
		return problem.New(problem.Conflict, "%s is already uninstalled: leave out --keep-history to remove its history", release.Name(d.req.Release))
	}
	if err := d.actOn(ctx, latest); err != nil {
		return err
	}
	d.input.Cascade = options.GetCascade()
	if gone {
		d.Content.Hooks = nil
	} else {
		d.Revision.Status, d.Revision.Deleted = release.Uninstalled, timestamppb.Now()
		d.Revision.Description = cmp.Or(d.req.Record.GetDescription(), "Uninstallation complete")
	}
	if d.purge = !options.GetKeepHistory(); d.purge {
		d.helm.Keep, d.record = nil, false
	}
	return nil
}

func (d *Draft) test(ctx context.Context) error {
	latest, err := d.latest()
	if err != nil {
		return err
	}
	if latest.GetSummary().GetStatus() == release.Uninstalled {
		return problem.New(problem.Conflict, "%s is uninstalled, so there is nothing to test", release.Name(d.req.Release))
	}
	if err := d.actOn(ctx, latest); err != nil {
		return err
	}
	options := d.req.Change.GetTest()
	d.input.Tests = plan.Tests{Include: options.GetInclude(), Exclude: options.GetExclude(), Logs: options.GetLogs()}
	return nil
}

// adopt has nothing left to do, as the survey took in Helm's records.
func (d *Draft) adopt(ctx context.Context) error {
	latest := release.Latest(d.history())
	if latest == nil || d.history().GetPurged() {
		return problem.New(problem.ReleaseNotFound, "Helm has no %s: only releases that it keeps in Secrets can be adopted", release.Name(d.req.Release))
	}
	if !d.situation.Moved && !latest.GetUnvouched() {
		d.Warnings = append(d.Warnings, "Flotilla already manages this release")
	}
	d.Revision = latest.GetSummary()
	return d.vouch(ctx, latest)
}

func (d *Draft) eject(ctx context.Context) error {
	latest, err := release.Find(d.req.Release, d.history(), 0)
	if err != nil {
		return err
	}
	if err := d.actOn(ctx, latest); err != nil {
		return err
	}
	d.purge = true
	// A release that Helm has uninstalled is only forgotten.
	d.record = !d.record && !d.history().GetPurged()
	d.helm.Required = d.record
	return nil
}

// sync repairs what a superseded executor wrote, and corrects drift unless the
// release has moved on since that was found.
func (d *Draft) sync(ctx context.Context) error {
	if !release.Stands(d.history(), d.req.Correction.GetBaseline()) {
		d.req.Correction = nil
	}
	// The revision was accepted once, perhaps only without validation.
	d.req.Apply = &flotillav1.ApplyOptions{SkipValidation: true}
	if len(d.situation.Inspection.GetDisturbed().GetItems()) == 0 && d.req.Correction == nil {
		return nil
	}
	d.input = &plan.Input{}
	latest := release.Latest(d.history())
	d.Revision = latest.GetSummary()
	// A revision that failed may have done so to keep its objects from being written.
	if d.Revision.GetStatus() != release.Deployed {
		return nil
	}
	err := d.actOn(ctx, latest)
	d.record = false
	return err
}
