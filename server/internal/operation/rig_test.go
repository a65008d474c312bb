package operation_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/pflag"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/module"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/draft"
	"github.com/flotilla-sh/flotilla/server/internal/operation"
	"github.com/flotilla-sh/flotilla/server/internal/release"
	"github.com/flotilla-sh/flotilla/server/internal/store"
	"github.com/flotilla-sh/flotilla/server/internal/survey"
)

// These tests run the real engine, planner and store on a simulated clock, with
// a simulated renderer and cluster, to reach what takes days or a second server.
// The suites in e2e run it with real ones.

// rig is a store, one cluster, and the engines started on them.
type rig struct {
	module.Cluster
	t      *testing.T
	store  *store.Store
	ledger *release.Ledger
	// placement is that of the next engine.
	placement operation.Placement

	mu sync.Mutex
	// absent is what Connect fails with, if anything.
	absent   error
	watchers []func(context.Context, string, module.Cluster)
	// behave decides a command's result. By default it succeeds.
	behave   func(context.Context, *modulev1.Command) (*modulev1.Result, error)
	commands []*modulev1.Command
	renders  int
}

func simulate(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.Open(t.Context(), store.Config{Driver: store.Memory})
		r := &rig{t: t, store: s, placement: alone{}}
		r.check(err)
		t.Cleanup(func() { _ = s.Close() })
		r.ledger = release.NewLedger(s)
		test(r)
	})
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// start starts an engine, given its flags.
func (r *rig) start(args ...string) *operation.Engine {
	var settings operation.Settings
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	settings.AddFlags(flags)
	r.check(flags.Parse(args))
	r.check(settings.Check())
	e := operation.Start(operation.Parts{
		Store: r.store, Ledger: r.ledger, Surveyor: survey.New(r.ledger, r.store.Epoch), Drafter: draft.New(r.ledger, r, 10),
		Clusters: r, Placement: r.placement, Log: hclog.NewNullLogger(),
	}, settings)
	r.t.Cleanup(func() { e.Drain(r.t.Context()) })
	return e
}

func (r *rig) Connect(context.Context, string) (module.Cluster, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r, r.absent
}

func (r *rig) OnConnect(f func(context.Context, string, module.Cluster)) {
	r.watchers = append(r.watchers, f)
}

var errOffline = problem.New(problem.ClusterOffline, "offline")

func (r *rig) setAbsent(err error) {
	r.mu.Lock()
	r.absent = err
	r.mu.Unlock()
	for _, f := range r.watchers {
		if err == nil {
			go f(r.t.Context(), "c", r)
		}
	}
	synctest.Wait()
}

func (r *rig) setBehaviour(behave func(context.Context, *modulev1.Command) (*modulev1.Result, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.behave = behave
}

// hang makes commands wait until they are stopped, or sent again as cancelled.
func hang(ctx context.Context, cmd *modulev1.Command) (*modulev1.Result, error) {
	if cmd.GetCancel() {
		return &modulev1.Result{Wrote: true, Problem: &flotillav1.Problem{Reason: problem.Cancelled}}, nil
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func (r *rig) Render(_ context.Context, in chart.Input, _ func(context.Context) ([]byte, error), _ chart.Lookup) (*chart.Output, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.renders++
	return &chart.Output{Content: &flotillav1.RevisionContent{Values: in.Chart.GetValues(), Manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"}}, nil
}

func (r *rig) Inspect(context.Context, *modulev1.InspectRequest) (*modulev1.Inspection, error) {
	return &modulev1.Inspection{Capabilities: &modulev1.Capabilities{Kinds: []*modulev1.Kind{{Version: "v1", Kind: "ConfigMap", Namespaced: true}}}}, nil
}

func (r *rig) WatchMarks(ctx context.Context, _ *modulev1.MarksRequest, _ func(*modulev1.Marks)) error {
	<-ctx.Done()
	return ctx.Err()
}

func (r *rig) Update(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	r.mu.Lock()
	r.commands = append(r.commands, cmd)
	behave := r.behave
	r.mu.Unlock()
	for range 3000 {
		events(&flotillav1.Event{Detail: &flotillav1.Event_Log{Log: &flotillav1.Log{Text: logLine}}})
	}
	if behave == nil {
		return &modulev1.Result{Wrote: true, Inventory: cmd.GetInventory()}, nil
	}
	return behave(ctx, cmd)
}

var logLine = strings.Repeat("x", 1000)

func (r *rig) Create(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return r.Update(ctx, cmd, events)
}

func (r *rig) Rollback(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return r.Update(ctx, cmd, events)
}

func (r *rig) Delete(ctx context.Context, cmd *modulev1.Command, events module.Events) (*modulev1.Result, error) {
	return r.Update(ctx, cmd, events)
}

func ref(name string) *flotillav1.ReleaseRef {
	return &flotillav1.ReleaseRef{Cluster: "c", Namespace: "ns", Name: name}
}

// upgrade returns an upgrade --install of the release "web", described by its label.
func (r *rig) upgrade(label string) *flotillav1.UpgradeReleaseRequest {
	archive, err := r.ledger.Blobs().Put(r.t.Context(), []byte("chart"))
	r.check(err)
	return &flotillav1.UpgradeReleaseRequest{
		Release: ref("web"), Install: true, Chart: &flotillav1.ChartInput{Digest: archive},
		Record: &flotillav1.RecordOptions{Description: label}, Submit: &flotillav1.SubmitOptions{},
	}
}

func change(req *flotillav1.UpgradeReleaseRequest) *flotillav1.Change {
	return &flotillav1.Change{Request: &flotillav1.Change_Upgrade{Upgrade: req}}
}

// try submits a request, detaches, and lets the engine get as far as it can at once.
func (r *rig) try(e *operation.Engine, req *flotillav1.UpgradeReleaseRequest) (id string, err error) {
	defer synctest.Wait()
	err = e.Submit(r.t.Context(), &storev1.Mandate{User: "tester"}, change(req), func(update *flotillav1.OperationUpdate) error {
		if id = update.GetOperation().GetId(); id == "" {
			return nil
		}
		return context.Canceled
	})
	if id != "" {
		return id, nil
	}
	return "", err
}

func (r *rig) submit(e *operation.Engine, req *flotillav1.UpgradeReleaseRequest) string {
	r.t.Helper()
	id, err := r.try(e, req)
	r.check(err)
	return id
}

// want checks an operation's state, written as "FAILED EXPIRED" or "RUNNING".
func (r *rig) want(e *operation.Engine, id, want string) *flotillav1.Operation {
	r.t.Helper()
	synctest.Wait()
	found, err := e.Get(r.t.Context(), id)
	r.check(err)
	got := strings.TrimPrefix(found.GetState().String(), "OPERATION_STATE_")
	if found.GetProblem() != nil {
		got += " " + strings.TrimPrefix(found.GetProblem().GetReason().String(), "REASON_")
	}
	if got != want {
		r.t.Fatalf("the operation is %s, want %s: %v", got, want, found)
	}
	return found
}

func (r *rig) wantHistory(want string) {
	r.t.Helper()
	entry, err := r.ledger.Get(r.t.Context(), ref("web"))
	r.check(err)
	var got []string
	for _, revision := range entry.Value.GetHistory().GetRevisions() {
		s := revision.GetSummary()
		got = append(got, fmt.Sprint(s.GetNumber(), " ", helmrecord.StatusName(s.GetStatus())))
		if len(s.GetDescription()) == 1 {
			got[len(got)-1] += " " + s.GetDescription()
		}
	}
	if strings.Join(got, ", ") != want {
		r.t.Fatalf("the history is %q, want %q", strings.Join(got, ", "), want)
	}
}

// wantRisingFences checks that n commands were sent, each with a higher fence.
func (r *rig) wantRisingFences(n int) {
	r.t.Helper()
	if len(r.commands) != n {
		r.t.Fatalf("%d commands were sent, want %d", len(r.commands), n)
	}
	for i := 1; i < n; i++ {
		if before, after := r.commands[i-1].GetFence(), r.commands[i].GetFence(); module.CompareFences(before, after) >= 0 {
			r.t.Errorf("the fence went from %v to %v", before, after)
		}
	}
}
