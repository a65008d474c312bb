package draft

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	"github.com/flotilla-sh/flotilla/internal/tracing"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// DefaultTimeout bounds each hook and each wait, unless a request says otherwise.
const DefaultTimeout = 5 * time.Minute

// command returns the draft's command, without its IDs and fence, and the
// inventory that is to be stored before it is sent.
func (d *Draft) command(ctx context.Context) (*modulev1.Command, *modulev1.Inventory, error) {
	if err := d.confineNamespace(ctx); err != nil {
		return nil, nil, err
	}
	var head []*modulev1.Content
	var group errgroup.Group
	if d.record {
		group.Go(func() (err error) {
			head, err = d.recordHead(ctx)
			return err
		})
	}
	out, err := d.plan(ctx)
	if err := cmp.Or(err, group.Wait()); err != nil {
		return nil, nil, err
	}
	if err := d.confine(out); err != nil {
		return nil, nil, err
	}
	d.Warnings = append(d.Warnings, out.Warnings...)
	if err := d.completeHelm(head); err != nil {
		return nil, nil, err
	}
	cmd := &modulev1.Command{
		Release:   d.req.Release,
		Plan:      out.Plan,
		Inventory: out.Before,
		Options:   d.req.Apply,
		Timeout:   durationpb.New(cmp.Or(d.req.Run.GetTimeout().AsDuration(), DefaultTimeout)),
		Revision:  d.Revision,
		Helm:      d.helm,
		Hold:      d.req.Correction.GetHold(),
		Caller:    d.caller,
	}
	if d.input.Disturbed != nil {
		cmd.Disturbances = d.situation.Inspection.GetDisturbances()
	}
	return cmd, out.Grown, nil
}

func (d *Draft) plan(ctx context.Context) (_ *plan.Output, err error) {
	ctx, end := tracing.Phase(ctx, "plan")
	defer func() { end(err) }()
	in, inspection := d.input, d.situation.Inspection
	if in.Inventory, err = d.ledger.Inventory(ctx, d.history()); err != nil {
		return nil, err
	}
	if d.Verb == flotillav1.Verb_VERB_EJECT || d.Verb == flotillav1.Verb_VERB_ADOPT {
		return &plan.Output{Plan: &modulev1.Plan{}, Before: in.Inventory, Grown: in.Inventory}, nil
	}
	if d.Verb != flotillav1.Verb_VERB_TEST {
		in.Disturbed = inspection.GetDisturbed()
	}
	if d.req.Correction != nil {
		in.Disturbed = plan.Union(in.Disturbed, d.req.Correction.GetObjects())
	}
	if in.Former, err = d.former(ctx); err != nil {
		return nil, err
	}
	in.Verb, in.Release, in.Content = d.Verb, d.req.Release, d.Content
	in.Capabilities, in.Run, in.Memo = d.capabilities(), d.req.Run, d.memo
	out, err := plan.Make(*in)
	if err != nil {
		// The planner is the first to parse the schemas of a large CRD.
		return nil, chart.Unquoted(err)
	}
	return out, nil
}

func (d *Draft) recordHead(ctx context.Context) ([]*modulev1.Content, error) {
	files, err := d.ledger.Read(ctx, d.chartFiles)
	if err != nil {
		return nil, err
	}
	body, err := helmrecord.PackBody(d.Revision, d.Content)
	if err != nil {
		return nil, err
	}
	return []*modulev1.Content{{Digest: d.chartFiles, Data: files}, {Digest: digest.Of(body), Data: body}}, nil
}

// completeHelm adds the record that starts with head, if there is one to write.
func (d *Draft) completeHelm(head []*modulev1.Content) error {
	if d.helm == nil {
		return nil
	}
	if records := d.situation.Inspection.GetHelmRecords(); len(records) > 0 {
		newest := records[len(records)-1]
		d.helm.ExpectNewest, d.helm.ExpectUid, d.helm.ExpectStatus = newest.GetRevision(), newest.GetUid(), newest.GetStatus()
	}
	switch {
	case !d.record:
	// A record that exists is only amended, so it fits however we would pack it.
	case helmrecord.Fits(head) || !d.revises() && !d.helm.GetRequired():
		d.helm.Write = &modulev1.HelmRecord{Head: head, Hooks: d.Content.GetHooks(), Notes: d.Content.GetNotes()}
	case d.helm.GetRequired():
		return problem.New(problem.Limit, "%s is too large for Helm, whose record is limited to %d MiB, so it stays with Flotilla",
			release.Name(d.req.Release), helmrecord.MaxBytes>>20)
	default:
		d.helm.Keep = nil
		d.Warnings = append(d.Warnings, "this revision is too large for Helm's record, which is limited to 1 MiB: the release has no Helm records, and helm will not see it")
	}
	return nil
}
