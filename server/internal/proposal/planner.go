// Package proposal makes and keeps plans: what some releases would become on
// many clusters, compared with what is live, and fixed for a rollout to carry out.
package proposal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/labels"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/store"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

const (
	defaultTTL = 24 * time.Hour
	maxTTL     = 30 * 24 * time.Hour
)

// Clusters is how the planner finds and reaches clusters.
type Clusters interface {
	List(ctx context.Context, selector labels.Selector, after string) iter.Seq2[*flotillav1.Cluster, error]
	Connect(ctx context.Context, name string) (module.Cluster, error)
}

// Planner makes and reads plans. It is safe for concurrent use.
type Planner struct {
	Ledger   *release.Ledger
	Surveyor *survey.Surveyor
	Drafter  *draft.Drafter
	Clusters Clusters
	Log      hclog.Logger
}

// Create plans the releases on all their clusters, and saves the plan.
func (p *Planner) Create(ctx context.Context, author Author, req *flotillav1.CreatePlanRequest) (*flotillav1.Plan, error) {
	ttl := cmp.Or(req.GetTtl().AsDuration(), defaultTTL)
	if ttl < 0 || ttl > maxTTL {
		return nil, problem.New(problem.Limit, "a plan's lifetime must be positive and within the limit of %d days", maxTTL/(24*time.Hour))
	}
	fleet, err := p.fleet(ctx, author)
	if err != nil {
		return nil, err
	}
	if err := checkStrategy(req.GetStrategy(), fleet); err != nil {
		return nil, err
	}
	specs, err := resolve(req.GetReleases(), fleet)
	if err != nil {
		return nil, err
	}
	if err := mandate(specs, author); err != nil {
		return nil, err
	}
	if err := p.checkDependencies(ctx, specs); err != nil {
		return nil, err
	}
	for _, s := range specs {
		if err := p.Ledger.Renew(ctx, Uploads(s.ReleaseSpec)...); err != nil {
			return nil, err
		}
	}
	if err := p.propose(ctx, specs); err != nil {
		return nil, err
	}

	now := time.Now()
	script := scriptOf(specs, req.GetStrategy(), fleet)
	plan := &flotillav1.Plan{
		Id: "p-" + strings.ToLower(rand.Text()[:10]), Actor: author.Name(), Created: timestamppb.New(now), Expires: timestamppb.New(now.Add(ttl)),
		Strategy: req.GetStrategy(), Waves: script.GetWaves(),
	}
	for _, s := range specs {
		plan.Groups = append(plan.Groups, s.groups()...)
	}
	return plan, p.save(ctx, plan, script, footprints(specs))
}

func (p *Planner) save(ctx context.Context, plan *flotillav1.Plan, script *storev1.Script, footprints []*storev1.Footprint) (err error) {
	record := &storev1.Plan{Expires: plan.GetExpires(), Footprints: footprints}
	for _, target := range script.GetTargets() {
		record.Content = append(record.Content, release.PlannedContent(target.GetPlanned())...)
	}
	record.Content = slices.Compact(slices.Sorted(slices.Values(record.GetContent())))
	if record.Summary, err = p.Ledger.Save(ctx, plan); err != nil {
		return err
	}
	if record.Script, err = p.Ledger.Save(ctx, script); err != nil {
		return err
	}
	_, err = p.Ledger.Plans().Create(ctx, plan.GetId(), record)
	return err
}

func (p *Planner) record(ctx context.Context, id string) (*storev1.Plan, error) {
	entry, err := p.Ledger.Plans().Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, problem.New(problem.NotFound, "plan %.80q not found: make one with `flotilla plan`", id)
	}
	return entry.Value, err
}

// Get returns a plan, or problem.NotFound.
func (p *Planner) Get(ctx context.Context, id string) (*flotillav1.Plan, error) {
	record, err := p.record(ctx, id)
	if err != nil {
		return nil, err
	}
	plan := &flotillav1.Plan{}
	return plan, p.Ledger.Load(ctx, record.GetSummary(), plan)
}

// Script returns what a rollout needs of a plan, and when the plan expires.
func (p *Planner) Script(ctx context.Context, id string) (*storev1.Script, time.Time, error) {
	record, err := p.record(ctx, id)
	if err != nil {
		return nil, time.Time{}, err
	}
	script := &storev1.Script{}
	return script, record.GetExpires().AsTime(), p.Ledger.Load(ctx, record.GetScript(), script)
}
