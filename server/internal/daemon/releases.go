package daemon

import (
	"context"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/api"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/drift"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
	"github.com/flotilla-sh/flotilla/server/internal/proposal"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/render"
	"github.com/flotilla-sh/flotilla/server/internal/rollout"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// ReleaseSettings are the flags of rendering, history and operations.
type ReleaseSettings struct {
	HistoryMax    int
	RenderTimeout time.Duration
	RenderMemory  resource.QuantityValue
	Operations    operation.Settings
}

func (s *ReleaseSettings) addFlags(flags *pflag.FlagSet) {
	flags.IntVar(&s.HistoryMax, "history-max", 10, "revisions kept of a release unless a request says otherwise, 0 for all; the last deployed one always stays")
	flags.DurationVar(&s.RenderTimeout, "render-timeout", render.DefaultTimeout, "how long a chart may take to render")
	s.RenderMemory.Quantity = *resource.NewQuantity(render.DefaultMemoryLimit, resource.BinarySI)
	flags.Var(&s.RenderMemory, "render-memory", "how much memory a chart may take to render")
	s.Operations.AddFlags(flags)
}

func (s *ReleaseSettings) check() error {
	switch {
	case s.HistoryMax < 0:
		return problem.New(problem.Invalid, "--history-max must not be negative")
	case s.RenderTimeout <= 0 || s.RenderMemory.Sign() <= 0:
		return problem.New(problem.Invalid, "--render-timeout and --render-memory must be positive")
	}
	return s.Operations.Check()
}

// startReleases starts the engine and registers its services. It drains before
// the clusters are disconnected.
func (d *daemon) startReleases() error {
	settings, gates := d.settings.Releases, d.settings.Observe.Instruments.Gates
	pool, err := render.NewPool(render.Options{Timeout: settings.RenderTimeout, MemoryLimit: settings.RenderMemory.Value(), Logger: d.log.Named("render")})
	if err != nil {
		return err
	}
	d.onStop(func(context.Context) { pool.Close() })

	ledger := release.NewLedger(d.store)
	surveyor, drafter := survey.New(ledger, d.store.Epoch), draft.New(ledger, render.NewSharing(pool), settings.HistoryMax)
	engine := operation.Start(operation.Parts{
		Placement: d.clusters, Mesh: d.mesh, Gates: gates,
		Store: d.store, Audit: d.audit, Ledger: ledger, Surveyor: surveyor, Drafter: drafter, Clusters: d.clusters, Log: d.log.Named("operation"), Observer: d.observer,
	}, settings.Operations)
	d.onStop(engine.Drain)
	planner := &proposal.Planner{Ledger: ledger, Surveyor: surveyor, Drafter: drafter, Clusters: d.clusters, Log: d.log.Named("plan")}
	rollouts := rollout.Start(rollout.Parts{Store: d.store, Planner: planner, Engine: engine, Mesh: d.mesh, Log: d.log.Named("rollout"), Observer: d.observer, Retention: settings.Operations.Retention})
	d.onStop(func(context.Context) { rollouts.Stop() })
	drifts := drift.Start(drift.Parts{Ledger: ledger, Surveyor: surveyor, Engine: engine, Clusters: d.clusters, Gates: gates, Mesh: d.mesh, Log: d.log.Named("drift"), Observer: d.observer})
	d.observeReleases(ledger, pool, rollouts, drifts)

	uploads := access.NewUploads(d.store)
	d.tidyEvery(24*time.Hour, "the receipts of old uploads", uploads.Tidy)
	flotillav1.RegisterReleaseServiceServer(d.grpc, &api.Releases{Engine: engine, Uploads: uploads, Ledger: ledger, Surveyor: surveyor, Drafter: drafter, Clusters: d.clusters})
	flotillav1.RegisterOperationServiceServer(d.grpc, &api.Operations{Engine: engine, Ledger: ledger})
	flotillav1.RegisterDriftServiceServer(d.grpc, &api.Drift{Service: drifts})
	flotillav1.RegisterPlanServiceServer(d.grpc, &api.Plans{Planner: planner, Uploads: uploads})
	flotillav1.RegisterRolloutServiceServer(d.grpc, &api.Rollouts{Service: rollouts, Planner: planner})
	return nil
}
