// Package draft turns a request and its release's situation into a command. All
// verbs take the same way: choose a revision or render one, plan it, and say
// what becomes of the history and of Helm's records. A preview stops there; an
// operation goes on to store the draft.
package draft

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/conceal"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/plan"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

const rememberedCharts = 4096

// Renderer renders charts. It calls archive if it lacks the chart.
type Renderer interface {
	Render(ctx context.Context, in chart.Input, archive func(context.Context) ([]byte, error), lookup chart.Lookup) (*chart.Output, error)
}

// Drafter makes drafts. It is safe for concurrent use.
type Drafter struct {
	ledger     *release.Ledger
	renderer   Renderer
	historyMax int
	// packedCharts has the digest of a chart's packed files, by that of its archive.
	packedCharts *lru.Cache[string, string]
	memo         *plan.Memo
}

// New returns a Drafter that keeps historyMax revisions unless a request says otherwise.
func New(ledger *release.Ledger, renderer Renderer, historyMax int) *Drafter {
	// This fails only for a size that is not positive.
	packedCharts, _ := lru.New[string, string](rememberedCharts)
	return &Drafter{ledger: ledger, renderer: renderer, historyMax: historyMax, packedCharts: packedCharts, memo: plan.NewMemo()}
}

// Draft is a request worked out for one release at one moment.
type Draft struct {
	// Verb is what will be done, which for an upgrade may be an install.
	Verb flotillav1.Verb
	// Revision is the one that is made or acted on, as it is on success.
	Revision *flotillav1.Revision
	Content  *flotillav1.RevisionContent
	Warnings []string

	*Drafter
	req       Request
	situation *survey.Situation
	mode      flotillav1.PreviewMode
	caller    *modulev1.Caller
	// read and valuesRead are the other namespaces that the content and its values came from.
	read, valuesRead []string

	// source is the stored revision that is acted on or copied.
	source *storev1.Revision
	// content and chartFiles are the digests of the revision's content and packed
	// chart files, if they are stored, and archive that of its chart, if it is known.
	content, chartFiles, archive string
	// rendered is what the content was rendered from, if it was just now.
	rendered chart.Input
	// formerSecrets is what the latest revision read from Secrets, when planning.
	formerSecrets conceal.Secrets
	// promised is what earlier work will have made, when planning or checking ahead of it.
	promised Promise
	files    *flotillav1.RenderedFiles
	// input is filled in by each verb, and is nil if the cluster has nothing to do.
	input *plan.Input
	// keep is the other revisions that stay; purge is whether all go.
	keep  []int32
	purge bool
	// helm is what becomes of Helm's records, without the record to write.
	helm *modulev1.HelmRecords
	// record is whether the revision's Helm record is to be written.
	record bool
}

func (d *Drafter) start(situation *survey.Situation, req Request, mode flotillav1.PreviewMode) *Draft {
	if req.Verb == flotillav1.Verb_VERB_SYNC {
		req = req.Under(release.Latest(situation.History).GetAuthor())
	}
	return &Draft{Verb: req.Verb, Drafter: d, req: req, situation: situation, mode: mode, caller: req.Caller(situation.History), valuesRead: req.ValuesRead}
}

// choose decides what the request means for the release as it stands.
func (d *Draft) choose(ctx context.Context) error {
	if d.situation.Doubt != nil {
		return problem.FromProto(d.situation.Doubt)
	}
	if err := d.checkBaseline(); err != nil {
		return err
	}
	switch d.Verb {
	case flotillav1.Verb_VERB_INSTALL:
		return d.install(ctx, d.req.Change.GetInstall().GetReplace())
	case flotillav1.Verb_VERB_UPGRADE:
		return d.upgrade(ctx)
	case flotillav1.Verb_VERB_ROLLBACK:
		return d.rollback(ctx)
	case flotillav1.Verb_VERB_UNINSTALL:
		return d.uninstall(ctx)
	case flotillav1.Verb_VERB_TEST:
		return d.test(ctx)
	case flotillav1.Verb_VERB_ADOPT:
		if where := d.req.Change.GetAdopt().GetTiller(); where != nil {
			return d.adoptFromTiller(ctx, where)
		}
		return d.adopt(ctx)
	case flotillav1.Verb_VERB_EJECT:
		return d.eject(ctx)
	default:
		return d.sync(ctx)
	}
}

func (d *Draft) history() *storev1.History { return d.situation.History }

// revises reports whether the draft makes a new revision.
func (d *Draft) revises() bool {
	return d.Verb == flotillav1.Verb_VERB_INSTALL || d.Verb == flotillav1.Verb_VERB_UPGRADE || d.Verb == flotillav1.Verb_VERB_ROLLBACK
}
