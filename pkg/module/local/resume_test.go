package local_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mt "github.com/flotilla-sh/flotilla/internal/moduletest"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	"github.com/flotilla-sh/flotilla/pkg/module/local"
	"github.com/flotilla-sh/flotilla/pkg/module/local/internal/kube"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestInterruptionsDoNotRestartATimeout(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second
	for name, command := range map[string]func(*mt.Release) *modulev1.Command{
		"wait": func(r *mt.Release) *modulev1.Command {
			return r.Command(mt.Apply(r.Object(mt.Deployment("web", "web", "", ""))), mt.Wait())
		},
		"hook": func(r *mt.Release) *modulev1.Command {
			return r.Command(mt.Hooks("pre-install", mt.Hook(r.Unclaimed(mt.Job("name: job", "app")))))
		},
		"deletion": func(r *mt.Release) *modulev1.Command {
			r.OK(r.Upgrade(r.Object("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [example.com/hold]}}")))
			prune := mt.Prune(r.Inventory.GetItems()...)
			prune.GetPrune().Wait = true
			return r.Command(prune)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRelease(t)
			cmd := command(r)
			cmd.Timeout = durationpb.New(timeout)
			r.Eventually("the command has timed out", func() bool {
				// No attempt lasts as long as the timeout, or shares memory with another.
				ctx, interrupt := context.WithTimeout(t.Context(), timeout*9/10)
				defer interrupt()
				result, _ := newModule(t, cluster.Config).Update(ctx, r.Again(cmd), nil)
				return strings.Contains(result.GetProblem().GetMessage(), "timed out after 2s")
			})
		})
	}
}

// loseJournal interrupts a command in its wait, after its hook, and deletes its journal.
func loseJournal(r *mt.Release) (cmd *modulev1.Command, hook *modulev1.Object) {
	var err error
	r.Cluster, err = local.New(cluster.Config, local.Options{Namespace: r.Namespace + "-journals"})
	r.Check(err)
	hook = r.Unclaimed(mt.Job("name: job", "app"))
	cmd = r.Command(mt.Hooks("pre-install", mt.Hook(hook, "hook-succeeded")), mt.Apply(r.Object(mt.Deployment("web", "web", "", ""))), mt.Wait())
	call := r.Start(cmd)
	r.Finish(hook, true)
	call.Reaches("created web")
	r.Check(cluster.Client.CoreV1().Secrets(r.Namespace+"-journals").DeleteCollection(r.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	call.Interrupt()
	r.Want("the attempt", problem.ReasonOf(call.Err()), problem.Unavailable.String())
	return r.Again(cmd), hook
}

func TestADeletedJournalDoesNotRunAHookAgain(t *testing.T) {
	r := newRelease(t)
	cmd, hook := loseJournal(r)
	cmd.Timeout = durationpb.New(time.Second)
	r.Want("the runs", mt.Runs(r.Fails(cmd, problem.NotReady)), "job succeeded")
	r.WantGone(hook)
}

func TestACommandThatWroteIsNotSaidToHaveChangedNothing(t *testing.T) {
	r := newRelease(t)
	cmd, _ := loseJournal(r)
	// Without controllers, the namespace goes on terminating.
	r.Check(cluster.Client.CoreV1().Namespaces().Delete(r.Context(), r.Namespace+"-journals", metav1.DeleteOptions{}))
	r.Eventually("the namespace refuses content", func() bool {
		other := r.Neighbour("other")
		result, _ := r.Cluster.Update(r.Context(), other.Command(), nil)
		r.Check(cluster.Client.CoreV1().Secrets(r.Namespace+"-journals").DeleteCollection(r.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		return result.GetProblem() != nil
	})
	r.Mentions(r.Start(cmd).Err().Error(), "being terminated")
}

func TestAnAPIThatStaysDownFailsTheCommand(t *testing.T) {
	r := newRelease(t)
	m := tapped(r, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		if strings.Contains(request.URL.Path, "/deployments") && writes(request) {
			return &http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{}, Body: http.NoBody, Request: request}, nil
		}
		return next()
	})
	result, err := m.Update(kube.WithPatience(t.Context(), 200*time.Millisecond), r.Upgrade(r.Object(mt.Deployment("web", "web", "", ""))), nil)
	r.Check(err)
	r.Mentions(result.GetProblem().GetMessage(), "Deployment", "while the API server is ready")
}

func TestARevisionIsAsItsRecordSays(t *testing.T) {
	r := newRelease(t)
	r.OK(r.Record(r.Upgrade(r.Object(mt.ConfigMap("a", "1"))), 0))
	r.Cluster = tapped(r, func(request *http.Request, next func() (*http.Response, error)) (*http.Response, error) {
		if writes(request) && strings.HasSuffix(request.URL.Path, ".v1") {
			return &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{}, Body: http.NoBody, Request: request}, nil
		}
		return next()
	})
	result := r.OK(r.Record(r.Upgrade(r.Object(mt.ConfigMap("a", "2"))), 1))
	r.Want("Helm's records", r.Records(), "[1 deployed 2 deployed]")
	r.Mentions(fmt.Sprint(result.GetWarnings()), "older records", "permission denied")
}

func TestAnAbandonedCommandClaimsNobodysObject(t *testing.T) {
	r := newRelease(t)
	theirs, ours := r.Unclaimed(mt.ConfigMap("theirs", "precious")), r.Object(mt.ConfigMap("ours", "1"))
	r.Put(theirs)
	r.Put(ours)
	r.Inventory = &modulev1.Inventory{}
	for _, o := range []*modulev1.Object{theirs, ours} {
		r.Inventory.Items = append(r.Inventory.Items, &modulev1.Item{Ref: o.GetRef(), Version: "v1", Tentative: true})
	}
	r.Fails(r.Upgrade(r.Object(mt.ConfigMap("theirs", "1"))), problem.Ownership)
	r.Want("the actions", mt.Actions(r.OK(r.Upgrade())), "deleted ours, kept theirs")
	r.WantField(theirs, ".data.value", "precious")
}

func TestAResumedCommandIsNotStaleByItsOwnWrites(t *testing.T) {
	r := newRelease(t)
	web := r.Object(mt.Deployment("web", "web", "", ""))
	cmd := r.Command(mt.Apply(web), mt.Wait())
	cmd.Basis = &modulev1.Basis{Entries: []*modulev1.BasisEntry{{Ref: web.GetRef()}}}
	first := r.Start(cmd)
	r.Appears(web)
	again := r.Again(cmd)
	again.Timeout = durationpb.New(time.Millisecond)
	r.Fails(again, problem.NotReady, "timed out")
	r.Want("whether the first attempt was stopped", first.Err() != nil, "true")
}
