package draft

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

func (d *Draft) install(ctx context.Context, replace bool) error {
	h := d.history()
	if h.GetPurged() {
		h.Revisions, h.Inventory, h.Purged = nil, "", false
	}
	if latest := release.Latest(h).GetSummary(); latest != nil {
		status := latest.GetStatus()
		replaceable := status == release.Uninstalled || status == release.Failed
		if !replaceable || !replace {
			advice := "upgrade it, or choose another name"
			if replaceable {
				advice = "use upgrade --install or install --replace, or choose another name"
			}
			return problem.New(problem.Exists, "cannot reuse a name that is still in use: %s is %s at revision %d; %s",
				release.Name(d.req.Release), helmrecord.StatusName(status), latest.GetNumber(), advice)
		}
	}
	d.Verb = flotillav1.Verb_VERB_INSTALL
	d.addRevision("Install complete", nil)
	d.Revision.FirstDeployed = d.Revision.GetLastDeployed()
	d.input.CreateNamespace = d.req.createNamespace
	// Helm renders every install as the first revision, whatever number it gets.
	return d.render(ctx, chart.Input{Revision: 1})
}

func (d *Draft) upgrade(ctx context.Context) error {
	options := d.req.Change.GetUpgrade()
	latest := release.Latest(d.history())
	if latest == nil || latest.GetSummary().GetStatus() == release.Uninstalled {
		if options.GetInstall() {
			return d.install(ctx, true)
		}
		what := "there is no such release"
		if latest != nil {
			what = "it was uninstalled"
		}
		return problem.New(problem.ReleaseNotFound, "%s has no deployed releases: %s; install it, or add --install", release.Name(d.req.Release), what)
	}
	in := chart.Input{IsUpgrade: true, ValuesMode: options.GetValuesMode()}
	var secretValues []string
	if in.ValuesMode != flotillav1.ValuesMode_VALUES_MODE_RESET && d.req.Planned == nil {
		source := cmp.Or(release.Latest(d.history(), release.Deployed), latest)
		if err := d.carryValues(source, in.ValuesMode); err != nil {
			return err
		}
		current, err := d.ledger.Content(ctx, source)
		if err != nil {
			return err
		}
		in.PreviousValues, secretValues = current.GetValues(), current.GetSecretValues()
		if in.ValuesMode == flotillav1.ValuesMode_VALUES_MODE_REUSE {
			in.PreviousChartValues = current.GetChartValues()
		}
	}
	d.addRevision("Upgrade complete", latest.GetSummary().GetLabels())
	in.Revision = d.Revision.GetNumber()
	if err := d.render(ctx, in); err != nil {
		return err
	}
	// Values that are carried over stay secret.
	if len(secretValues) > 0 && d.Content != nil {
		d.Content.SecretValues = secretValues
	}
	return nil
}

func (d *Draft) rollback(ctx context.Context) (err error) {
	latest, err := d.latest()
	if err != nil {
		return err
	}
	number := cmp.Or(d.req.Change.GetRollback().GetRevision(), latest.GetSummary().GetNumber()-1)
	if number == 0 {
		return problem.New(problem.NotFound, "%s has only its first revision, so there is none to roll back to", release.Name(d.req.Release))
	}
	if d.source, err = release.Find(d.req.Release, d.history(), number); err != nil {
		return err
	}
	if err := d.copyFrom(d.source); err != nil {
		return err
	}
	d.addRevision(fmt.Sprintf("Rollback to %d", number), d.source.GetSummary().GetLabels())
	d.Revision.Chart, d.Revision.RollbackRevision = d.source.GetSummary().GetChart(), number
	d.content, d.chartFiles, d.archive = d.source.GetContent(), d.source.GetChartFiles(), d.source.GetArchive()
	d.Content, err = d.ledger.Content(ctx, d.source)
	return err
}

// addRevision drafts what install, upgrade and rollback have in common.
func (d *Draft) addRevision(description string, labels map[string]string) {
	latest, options := release.Latest(d.history()).GetSummary(), d.req.Record
	number := int32(1)
	if latest != nil {
		// After a restore the cluster may have used numbers that the history lacks.
		number = max(latest.GetNumber(), d.situation.Inspection.GetRevision()) + 1
	}
	d.Revision = &flotillav1.Revision{
		Release:        d.req.Release,
		Number:         number,
		Status:         release.Deployed,
		Description:    cmp.Or(options.GetDescription(), description),
		FirstDeployed:  latest.GetFirstDeployed(),
		LastDeployed:   timestamppb.Now(),
		Labels:         release.MergeLabels(labels, options.GetLabels()),
		Drift:          driftPolicy(options, latest.GetDrift()),
		ServiceAccount: d.caller.GetServiceAccount(),
	}
	limit := d.historyMax
	if options != nil && options.HistoryMax != nil {
		limit = int(options.GetHistoryMax())
	}
	d.keep = release.Survivors(d.history(), limit)
	d.input = &plan.Input{RestartPods: d.req.Apply.GetRecreatePods()}
	d.helm = &modulev1.HelmRecords{Replaces: release.Replaced(d.history(), d.Verb, number).GetNumber()}
	if d.record = !options.GetNoHelmRecord(); d.record {
		d.helm.Keep = d.keep
	}
}

func driftPolicy(options *flotillav1.RecordOptions, previous *flotillav1.DriftPolicy) *flotillav1.DriftPolicy {
	if options.GetDrift() == nil {
		return previous
	}
	policy := &flotillav1.DriftPolicy{Mode: options.GetDrift().GetMode(), Ignore: options.GetDrift().GetIgnore()}
	if options.GetKeepDriftMode() {
		policy.Mode = previous.GetMode()
	}
	if options.GetKeepDriftIgnore() {
		policy.Ignore = previous.GetIgnore()
	}
	return policy
}
