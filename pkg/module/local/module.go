// Package local is the executor: the implementation of module.Cluster that
// talks to Kubernetes. The agent runs it, and so does a server for its own cluster.
//
// A command first claims its release's fence in a journal, a Secret in the
// module's namespace, then runs its plan's steps, writes Helm's record, and
// stores its result in the journal. Any attempt may die at any point: the next
// one reads the live objects and the journal, and goes on.
package local

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/execute"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/journal"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/parallel"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/scope"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/snapshot"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/sweep"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const (
	defaultNamespace   = "flotilla-system"
	defaultConcurrency = 24
)

// Options configure a Module. The zero value is usable.
type Options struct {
	// Namespace holds the journals, and is created if it is missing. The default
	// is flotilla-system. All modules that may serve a release must have the same one.
	Namespace string
	// Logger may be nil.
	Logger hclog.Logger
	// Concurrency is how many requests one command has in flight. The default is 24.
	Concurrency int
	// DriftInterval is the least time between two looks for drift, while
	// WatchMarks is asked for it. The default is not to look.
	DriftInterval time.Duration
	// Scope limits what any call can do, and says who calls are made as. With
	// none, a call is made as its caller's service account if it names one.
	Scope *flotillav1.AgentScope
}

// Module carries out commands in one cluster. It is safe for concurrent use, and
// makes no request between calls.
type Module struct {
	kube      *kube.Client
	log       hclog.Logger
	journals  journal.Store
	scope     *scope.Scope
	executor  *execute.Executor
	sweeper   *sweep.Sweeper
	flights   flights
	snapshots snapshot.Set
}

// New returns a Module for the cluster that config names. It makes no request.
func New(config *rest.Config, opts Options) (*Module, error) {
	namespace := cmp.Or(opts.Namespace, defaultNamespace)
	if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
		return nil, problem.New(problem.Invalid, "namespace %q: %s", namespace, strings.Join(faults, "; "))
	}
	if opts.Concurrency < 0 {
		return nil, problem.New(problem.Invalid, "concurrency %d is negative", opts.Concurrency)
	}
	if opts.DriftInterval < 0 {
		return nil, problem.New(problem.Invalid, "the drift interval %s is negative", opts.DriftInterval)
	}
	log := opts.Logger
	if log == nil {
		log = hclog.NewNullLogger()
	}
	client, err := kube.New(config, log)
	if err != nil {
		return nil, err
	}
	journals := journal.Store{Kube: client, Namespace: namespace}
	limits, err := scope.New(opts.Scope, journals)
	if err != nil {
		return nil, err
	}
	return &Module{
		scope:    limits,
		kube:     client,
		log:      log,
		journals: journals,
		sweeper:  &sweep.Sweeper{Journals: journals, Scope: limits, Log: log, Interval: opts.DriftInterval},
		executor: &execute.Executor{Kube: client, Journals: journals, Scope: limits, Log: log, Concurrency: cmp.Or(opts.Concurrency, defaultConcurrency)},
	}, nil
}

// Create carries out an install.
func (m *Module) Create(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return m.carryOut(ctx, cmd, events, m.executor.Run)
}

// Update carries out an upgrade, a repair or an eject.
func (m *Module) Update(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return m.carryOut(ctx, cmd, events, m.executor.Run)
}

// Rollback carries out a rollback.
func (m *Module) Rollback(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return m.carryOut(ctx, cmd, events, m.executor.Run)
}

// Delete carries out an uninstall.
func (m *Module) Delete(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return m.carryOut(ctx, cmd, events, m.executor.Remove)
}

// Test runs a release's tests.
func (m *Module) Test(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return m.carryOut(ctx, cmd, events, m.executor.Run)
}

// DryRun makes a command's checks and says what it would do to each object.
func (m *Module) DryRun(ctx context.Context, cmd *modulev1.Command) (*modulev1.Result, error) {
	ctx, err := m.scope.Command(ctx, cmd)
	if parallel.Interrupted(err) {
		return nil, err
	}
	if err != nil {
		return refused(cmd, err), nil
	}
	m.sweeper.Learn(cmd)
	return m.executor.DryRun(m.snapshots.Join(ctx, cmd.GetCompare().GetSnapshot()), cmd)
}

func (m *Module) carryOut(ctx context.Context, cmd *modulev1.Command, events module.Events, run work) (*modulev1.Result, error) {
	if cmd.GetId() == "" || cmd.GetRelease().GetNamespace() == "" || cmd.GetRelease().GetName() == "" || module.CompareFences(cmd.GetFence(), nil) == 0 {
		return nil, problem.New(problem.Invalid, "a command needs an ID, a release and a fence")
	}
	result, err := m.flights.fly(ctx, cmd, events, m.admitted(run))
	if result.GetWrote() {
		m.sweeper.Forget(cmd.GetRelease())
	}
	return result, err
}
