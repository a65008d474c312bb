package local_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flotilla-sh/flotilla/internal/digest"
	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestASupersededUpdateDoesNotLand(t *testing.T) {
	r := newRelease(t)
	r.OK(r.Upgrade(r.Object(mt.ConfigMap("a", "1"))))
	slow, await, release := stalled(r, "a")
	stale := r.Send(slow.Update, r.Upgrade(r.Object(mt.ConfigMap("a", "stale"))))
	await()
	a := r.Object(mt.ConfigMap("a", "new"))
	r.OK(r.Upgrade(a))
	release()
	r.Want("the stale command", problem.ReasonOf(stale.Err()), problem.Superseded.String())
	r.WantField(a, ".data.value", "new")
	r.Want("disturbances", r.Inspect().GetDisturbances(), "0")
}

func TestASupersededUpdateDoesNotUndoAnUninstall(t *testing.T) {
	r := newRelease(t)
	a := r.Object(mt.ConfigMap("a", "stale"))
	r.OK(r.Upgrade(r.Object(mt.ConfigMap("a", "1"))))
	slow, await, release := stalled(r, "a")
	stale := r.Send(slow.Update, r.Upgrade(a))
	await()
	r.Send(r.Cluster.Delete, r.Upgrade()).OK()
	release()
	r.Want("the stale command", problem.ReasonOf(stale.Err()), problem.Superseded.String())
	r.WantGone(a)
}

func TestASupersededCreateIsReported(t *testing.T) {
	r := newRelease(t)
	slow, await, release := stalled(r, "stray")
	stray := r.Object(mt.ConfigMap("stray", "1"))
	stale := r.Send(slow.Create, r.Upgrade(stray))
	await()
	r.OK(r.Upgrade())
	release()
	r.Want("the stale command", problem.ReasonOf(stale.Err()), problem.Superseded.String())
	r.Want("disturbed", mt.Names(r.Inspect().GetDisturbed()), "stray")

	r.OK(r.Upgrade())
	inspection := r.Inspect()
	r.Want("after a command that did not know", mt.Names(inspection.GetDisturbed()), "stray")
	sync := r.Command(mt.Prune(inspection.GetDisturbed().GetItems()...))
	sync.Disturbances = inspection.GetDisturbances()
	r.OK(sync)
	r.Want("after a sync", mt.Names(r.Inspect().GetDisturbed()), "")
	r.WantGone(stray)
}

func TestOfTwoReleasesOneGetsAnObject(t *testing.T) {
	r := newRelease(t)
	slow, await, release := stalled(r, "a")
	loser := r.Send(slow.Create, r.Upgrade(r.Object(mt.ConfigMap("a", "loser"))))
	await()
	other := r.Neighbour("other")
	a := other.Object(mt.ConfigMap("a", "winner"))
	other.OK(other.Upgrade(a))
	release()
	r.Want("the loser's inventory", mt.Names(loser.Fails(problem.Ownership, "other").GetInventory()), "")
	r.WantField(a, ".data.value", "winner")
}

func TestAStatusThatNeverRestsIsRiddenOut(t *testing.T) {
	r := newRelease(t)
	r.OK(r.Upgrade(r.Object(mt.Deployment("web", "web", "replicas: 1", ""))))
	web := r.Object(mt.Deployment("web", "web", "replicas: 2", ""))
	var changes atomic.Int32
	r.Cluster = tapped(r, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		if request.Method == http.MethodPatch {
			r.Edit(web, fmt.Sprintf("{status: {replicas: %d}}", changes.Add(1)), "status")
		}
		return next()
	})
	r.Want("the actions", mt.Actions(r.OK(r.Upgrade(web))), "updated web")
	r.WantField(web, ".spec.replicas", "2")
}

// drill is an upgrade with a little of everything. Its hook's Job succeeds as
// soon as it is created.
type drill struct {
	*mt.Release
	cmd       *modulev1.Command
	job, same *modulev1.Object
	jobs      atomic.Int32
}

func newDrill(t *testing.T) *drill {
	d := &drill{Release: newRelease(t)}
	d.job, d.same = d.Unclaimed(mt.Job("name: job", "app")), d.Object(mt.Deployment("same", "same", "", ""))
	d.OK(d.Record(d.Upgrade(d.Object(mt.ConfigMap("dropped", "1")), d.Object(mt.ConfigMap("edited", "1")), d.same), 0))
	restart := &modulev1.Restart{}
	restart.Workloads = append(restart.Workloads, d.same.GetRef())
	d.cmd = d.Record(d.Command(
		mt.Check(true), mt.Hooks("pre-upgrade", mt.Hook(d.job, "hook-succeeded")),
		mt.Apply(d.Object(mt.ConfigMap("edited", "2")), d.same), mt.Apply(d.Object("{apiVersion: v1, kind: ConfigMap, metadata: {generateName: added-}}")),
		&modulev1.Step{Work: &modulev1.Step_Restart{Restart: restart}}, mt.Prune(d.Inventory.GetItems()[0]),
	), 1)
	return d
}

// pass passes a request on, and plays the Job controller.
func (d *drill) pass(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
	response, err := next()
	if err == nil && response.StatusCode == http.StatusCreated && strings.HasSuffix(request.URL.Path, "/jobs/job") {
		d.jobs.Add(1)
		d.Finish(d.job, true)
	}
	return response, err
}

// wantNoOrphans checks that the inventory has just the ConfigMaps that exist.
func (d *drill) wantNoOrphans() {
	d.Helper()
	list, err := cluster.Client.CoreV1().ConfigMaps(d.Namespace).List(d.Context(), metav1.ListOptions{})
	d.Check(err)
	var names string
	for _, item := range list.Items {
		names += item.Name + ", "
	}
	d.Want("the inventory", mt.Names(d.Inventory), names+"same")
}

func (d *drill) wantDone(result *modulev1.Result) {
	d.Helper()
	added, _, _ := strings.Cut(mt.Names(d.Inventory), ",")
	d.Want("the actions", mt.Actions(result), "created "+added+", deleted dropped, restarted same, updated edited")
	d.Want("the hooks", mt.Runs(result), "job succeeded")
	d.Want("Jobs created", d.jobs.Load(), "1")
	d.Want("Helm's records", d.Records(), "[1 superseded 2 deployed]")
	d.WantField(d.same, ".metadata.generation", "2")
	d.WantGone(d.job)
	d.wantNoOrphans()
}

// die makes an attempt whose process is as good as killed just after its nth
// write, and reports whether it made as many.
func (d *drill) die(n int32) bool {
	ctx, kill := context.WithCancel(d.Context())
	defer kill()
	var made atomic.Int32
	doomed := tapped(d.Release, func(request *http.Request, next func() (*http.Response, error)) (response *http.Response, err error) {
		if made.Load() < n {
			if response, err = d.pass(request, next); !writes(request) || made.Add(1) < n {
				return response, err
			}
			if err == nil {
				response.Body.Close()
			}
		}
		kill()
		return nil, problem.New(problem.Unavailable, "killed")
	})
	_, _ = doomed.Update(ctx, d.cmd, nil)
	return made.Load() >= n
}

// drillWrites is how many writes a drill makes, the journal's among them.
const drillWrites = 16

func TestDeathAfterEachWrite(t *testing.T) {
	t.Parallel()
	for n := range int32(drillWrites + 1) {
		t.Run(fmt.Sprint("resume after ", n+1), func(t *testing.T) {
			d := newDrill(t)
			d.Want("it died", d.die(n+1), fmt.Sprint(n < drillWrites))
			d.wantDone(d.Send(tapped(d.Release, d.pass).Update, d.Again(d.cmd)).OK())
		})
		t.Run(fmt.Sprint("cancel after ", n+1), func(t *testing.T) {
			d := newDrill(t)
			d.die(n + 1)
			cmd := d.Again(d.cmd)
			cmd.Cancel = true
			result, err := d.Cluster.Update(t.Context(), cmd, nil)
			d.Check(err)
			d.Inventory = result.GetInventory()
			switch {
			case result.GetProblem() == nil:
				d.wantDone(result)
			case result.GetWrote():
				d.Want("Helm's records", d.Records(), "[1 deployed 2 failed]")
			default:
				d.Want("Jobs created", d.jobs.Load(), "0")
				d.Want("Helm's records", d.Records(), "[1 deployed]")
			}
			d.wantNoOrphans()
			// Whatever was done, the inventory must let a rollback see it.
			edited := d.Object(mt.ConfigMap("edited", "1"))
			d.OK(d.Upgrade(edited, d.same))
			d.WantField(edited, ".data.value", "1")
		})
	}
}

func TestEveryAnswerIsLostOnce(t *testing.T) {
	d := newDrill(t)
	var lost sync.Map
	flaky := tapped(d.Release, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		response, err := d.pass(request, next)
		if _, again := lost.LoadOrStore(request.Method+request.URL.String(), true); again || err != nil || !writes(request) {
			return response, err
		}
		response.Body.Close()
		return nil, io.ErrUnexpectedEOF
	})
	d.wantDone(d.Send(flaky.Update, d.cmd).OK())
}

func TestThrottlingIsRiddenOut(t *testing.T) {
	d := newDrill(t)
	var count atomic.Int32
	throttled := tapped(d.Release, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		if count.Add(1)%4 == 0 {
			return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{}, Body: http.NoBody, Request: request}, nil
		}
		return d.pass(request, next)
	})
	d.wantDone(d.Send(throttled.Update, d.cmd).OK())
}

func TestCancellingEndsACommandThatOneAPIHoldsUp(t *testing.T) {
	r := newRelease(t)
	var down atomic.Bool
	r.Cluster = tapped(r, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		if strings.Contains(request.URL.Path, "/deployments") && (writes(request) || down.Load()) {
			down.Store(true)
			return &http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{}, Body: http.NoBody, Request: request}, nil
		}
		return next()
	})
	cmd := r.Upgrade(r.Object(mt.Deployment("web", "web", "", "")))
	r.Start(cmd)
	r.Eventually("the write was made", down.Load)
	cmd = r.Again(cmd)
	cmd.Cancel = true
	r.Mentions(fmt.Sprint(r.Fails(cmd, problem.Cancelled).GetWarnings()), "not fully known")
	r.Want("the inventory", mt.Names(r.Inventory), "web")
}

func TestAPanicFailsOneCommand(t *testing.T) {
	r := newRelease(t)
	r.Cluster = tapped(r, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		if writes(request) && strings.HasSuffix(request.URL.Path, "/cursed") {
			panic(errors.New("the transport is broken"))
		}
		return next()
	})
	a := r.Object(mt.ConfigMap("a", "1"))
	r.Fails(r.Upgrade(a, r.Object(mt.ConfigMap("cursed", "1"))), problem.Internal, "a fault in Flotilla")
	r.OK(r.Upgrade(a))
	r.Want("the inventory", mt.Names(r.Inventory), "a")
}

func TestAJournalThatCannotBeWritten(t *testing.T) {
	r := newRelease(t)
	r.Cluster = restricted(r, `{apiGroups: [""], resources: [secrets], verbs: [get, list]}, {apiGroups: [""], resources: [configmaps], verbs: ["*"]}`)
	a := r.Object(mt.ConfigMap("a", "1"))
	r.Want("wrote", r.Fails(r.Upgrade(a), problem.PermissionDenied, "journal", "nothing was changed").GetWrote(), "false")
	r.WantGone(a)
}

func TestAResultTooLargeForTheJournal(t *testing.T) {
	r := newRelease(t)
	r.Inventory = &modulev1.Inventory{}
	for i := range 25_000 {
		r.Inventory.Items = append(r.Inventory.Items, &modulev1.Item{
			Ref: &flotillav1.ObjectRef{Kind: "ConfigMap", Name: fmt.Sprint(i)}, Digest: digest.Of(fmt.Append(nil, i)), Observed: rand.Text(),
		})
	}
	cmd := r.Record(r.Command(mt.Apply(r.Object(mt.ConfigMap("a", "1")))), 0)
	for range 2 {
		r.Want("the inventory's size", len(r.OK(cmd).GetInventory().GetItems()), "25001")
	}
}

// Not parallel, as it stops the shared API server.
func TestARestartOfTheAPIServer(t *testing.T) {
	r := mt.New(t, nil, cluster.Config)
	slow, await, release := stalled(r, "a")
	a := r.Object(mt.ConfigMap("a", "1"))
	call := r.Send(slow.Create, r.Upgrade(a))
	await()
	cluster.KillAPIServer()
	release()
	r.Check(cluster.StartAPIServer(t.Context()))
	r.Want("the actions", mt.Actions(call.OK()), "created a")
}
