package draft

import (
	"cmp"
	"context"
	"fmt"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
	"github.com/flotilla-sh/flotilla/server/internal/tiller"
)

// adoptFromTiller takes in Helm 2's history, and drafts a command that only writes
// the present Helm's records of it. Run again, it writes them if they are missing.
func (d *Draft) adoptFromTiller(ctx context.Context, where *flotillav1.TillerStorage) error {
	storage, err := tiller.Open(d.situation.Cluster, where)
	if err != nil {
		return err
	}
	if err := d.req.Gate.Pass([]string{storage.Namespace}, "%s hold the values of every release: ask a deployer of that namespace", storage); err != nil {
		return err
	}
	storage.For, storage.Caller = d.req.Release, d.caller
	if release.Latest(d.history()) == nil || d.history().GetPurged() {
		if d.Warnings, err = survey.FromTiller(ctx, d.ledger, d.situation, storage, d.req.Purpose()); err != nil {
			return err
		}
	}
	latest := release.Latest(d.history())
	if !latest.GetFromTiller() || latest.GetHelmRecordUid() != "" {
		d.Warnings = append(d.Warnings, fmt.Sprintf("the release already has a history, so %s were not read", storage))
		return d.adopt(ctx)
	}
	if err := d.vouch(ctx, latest); err != nil {
		return err
	}
	if err := d.actOn(ctx, latest); err != nil {
		return err
	}
	d.record = true
	return d.recordEarlier(ctx)
}

// recordEarlier adds Helm's records of the revisions that the next one will keep.
func (d *Draft) recordEarlier(ctx context.Context) error {
	for _, number := range release.Survivors(d.history(), d.historyMax) {
		if number == d.Revision.GetNumber() {
			continue
		}
		revision := release.Numbered(d.history(), number)
		content, err := d.ledger.Content(ctx, revision)
		if err != nil {
			return err
		}
		earlier := &Draft{Drafter: d.Drafter, Revision: revision.GetSummary(), Content: content, chartFiles: revision.GetChartFiles()}
		head, err := earlier.recordHead(ctx)
		if err != nil {
			return err
		}
		d.helm.Keep = append(d.helm.Keep, number)
		d.helm.Earlier = append(d.helm.Earlier, &modulev1.EarlierRecord{
			Revision: revision.GetSummary(), Record: &modulev1.HelmRecord{Head: head, Hooks: content.GetHooks(), Notes: content.GetNotes()},
		})
	}
	return nil
}

// former returns the manifest that is deployed, if Helm 2 deployed it.
func (d *Draft) former(ctx context.Context) (string, error) {
	current := cmp.Or(release.Latest(d.history(), release.Deployed), release.Latest(d.history()))
	if !current.GetFromTiller() {
		return "", nil
	}
	content, err := d.ledger.Content(ctx, current)
	return content.GetManifest(), err
}
