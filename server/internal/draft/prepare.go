package draft

import (
	"context"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/flotilla-sh/flotilla/internal/conceal"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// Prepare drafts a request and stores all that its command refers to. On
// success the situation's history is the one to store with the command, which
// is nil if the cluster has nothing to do. On failure it is left as it was.
func (d *Drafter) Prepare(ctx context.Context, situation *survey.Situation, req Request, operationID, commandID string) (*Draft, *storev1.Prepared, error) {
	working := *situation
	working.History = proto.CloneOf(situation.History)
	draft := d.start(&working, req, flotillav1.PreviewMode_PREVIEW_MODE_UNSPECIFIED)
	if err := draft.choose(ctx); err != nil {
		return draft, nil, err
	}
	if draft.input == nil {
		situation.History = working.History
		return draft, nil, nil
	}
	prepared, err := draft.store(ctx, operationID, commandID)
	if err == nil {
		situation.History = working.History
	}
	return draft, prepared, err
}

func (d *Draft) store(ctx context.Context, operationID, commandID string) (*storev1.Prepared, error) {
	h := d.history()
	if d.revises() {
		d.Revision.OperationId = operationID
	}
	cmd, grown, err := d.command(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.bindToBasis(ctx, cmd); err != nil {
		return nil, err
	}
	cmd.Id, cmd.OperationId = commandID, operationID
	prepared := &storev1.Prepared{
		Verb:              d.Verb,
		Revision:          d.Revision,
		PreviousStatus:    release.Latest(h).GetSummary().GetStatus(),
		PreviousInventory: h.GetInventory(),
		Keep:              d.keep,
		Purge:             d.purge,
		UndoOnFailure:     d.req.undoOnFailure,
	}
	if prepared.Secrets, err = conceal.Of(d.Content); err != nil {
		return nil, err
	}

	// Side by side, the three writes share a commit.
	group, ctx := errgroup.WithContext(ctx)
	save := func(digest *string, m proto.Message) {
		group.Go(func() (err error) {
			*digest, err = d.ledger.Save(ctx, m)
			return err
		})
	}
	save(&prepared.Command, cmd)
	save(&h.Inventory, grown)
	if d.revises() && d.content == "" {
		save(&d.content, d.Content)
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	switch {
	case d.revises():
		h.Revisions = append(h.Revisions, &storev1.Revision{
			Summary: d.pending(), Content: d.content, ChartFiles: d.chartFiles, Archive: d.archive, Author: d.author(), ValuesReach: d.valuesRead,
		})
	case d.Verb == flotillav1.Verb_VERB_UNINSTALL && prepared.GetPreviousStatus() != release.Uninstalled:
		d.source.Summary.Status = flotillav1.Status_STATUS_UNINSTALLING
	}
	return prepared, nil
}

// pending returns the new revision as it is until its command ends.
func (d *Draft) pending() *flotillav1.Revision {
	revision := proto.CloneOf(d.Revision)
	switch d.Verb {
	case flotillav1.Verb_VERB_INSTALL:
		revision.Status, revision.Description = flotillav1.Status_STATUS_PENDING_INSTALL, "Initial install underway"
	case flotillav1.Verb_VERB_UPGRADE:
		revision.Status, revision.Description = flotillav1.Status_STATUS_PENDING_UPGRADE, "Preparing upgrade"
	default:
		revision.Status = flotillav1.Status_STATUS_PENDING_ROLLBACK
	}
	return revision
}
