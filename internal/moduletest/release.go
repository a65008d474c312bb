// Package moduletest drives a module.Cluster as a server would, and looks at the
// cluster with a client of its own. It serves the conformance suite and the
// executor's tests.
package moduletest

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/label"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/module"
)

// patience only ends a test that hangs.
const patience = 2 * time.Minute

// Release is one test's release, in a namespace of its own. Anything unexpected
// ends the test.
type Release struct {
	*testing.T
	Cluster   module.Cluster
	Namespace string
	Ref       *flotillav1.ReleaseRef
	// Inventory is that of the last result.
	Inventory *modulev1.Inventory

	client   dynamic.Interface
	fence    uint64
	revision int32
}

// New creates a namespace, and returns a release in it that has not been installed.
func New(t *testing.T, cluster module.Cluster, config *rest.Config) *Release {
	t.Helper()
	config = rest.CopyConfig(config)
	config.QPS = -1
	client, err := dynamic.NewForConfig(config)
	r := &Release{T: t, Cluster: cluster, client: client}
	r.Check(err)
	r.MoveTo("test-" + strings.ToLower(rand.Text()[:8]))
	r.Put(r.Unclaimed(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", r.Namespace)))
	return r
}

// MoveTo gives the release another namespace, without creating it.
func (r *Release) MoveTo(namespace string) {
	r.Namespace, r.Ref = namespace, &flotillav1.ReleaseRef{Cluster: "test", Namespace: namespace, Name: "app"}
}

// Neighbour returns another release in the same namespace.
func (r *Release) Neighbour(name string) *Release {
	other := &Release{T: r.T, Cluster: r.Cluster, client: r.client}
	other.MoveTo(r.Namespace)
	other.Ref.Name = name
	return other
}

// Command returns a new command, with the next fence and revision.
func (r *Release) Command(steps ...*modulev1.Step) *modulev1.Command {
	r.revision++
	operation := rand.Text()
	return r.Again(&modulev1.Command{
		Id: operation + "/1", OperationId: operation, Release: r.Ref, Plan: &modulev1.Plan{Steps: steps},
		Inventory: r.Inventory, Options: &flotillav1.ApplyOptions{}, Timeout: durationpb.New(patience),
		Revision: &flotillav1.Revision{Release: r.Ref, Number: r.revision, Status: flotillav1.Status_STATUS_DEPLOYED, OperationId: operation},
	})
}

// Again returns a command with the next fence, as a server sends it under a new lease.
func (r *Release) Again(cmd *modulev1.Command) *modulev1.Command {
	r.fence++
	cmd = proto.CloneOf(cmd)
	cmd.Fence = &modulev1.Fence{Epoch: 1, Counter: r.fence}
	return cmd
}

// Upgrade returns a command that checks and applies the objects, and prunes the
// rest of the inventory.
func (r *Release) Upgrade(objects ...*modulev1.Object) *modulev1.Command {
	steps := []*modulev1.Step{Check(true), Apply(objects...)}
	unwanted := slices.DeleteFunc(slices.Clone(r.Inventory.GetItems()), func(item *modulev1.Item) bool {
		return slices.ContainsFunc(objects, func(o *modulev1.Object) bool { return proto.Equal(o.GetRef(), item.GetRef()) })
	})
	if len(unwanted) > 0 {
		steps = append(steps, Prune(unwanted...))
	}
	return r.Command(steps...)
}

// OK sends a command that must succeed.
func (r *Release) OK(cmd *modulev1.Command) *modulev1.Result {
	r.Helper()
	return r.Start(cmd).OK()
}

// Fails sends a command that must fail for the reason, with a message that has the parts.
func (r *Release) Fails(cmd *modulev1.Command, reason flotillav1.Reason, parts ...string) *modulev1.Result {
	r.Helper()
	return r.Start(cmd).Fails(reason, parts...)
}

// Check ends the test if there is an error.
func (r *Release) Check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Want ends the test unless got prints as want.
func (r *Release) Want(what string, got any, want string) {
	r.Helper()
	if text := fmt.Sprint(got); text != want {
		r.Fatalf("%s: got %.2000q, want %q", what, text, want)
	}
}

// Mentions ends the test unless a text has all the parts.
func (r *Release) Mentions(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Fatalf("no %q in: %.2000s", part, text)
		}
	}
}

// Eventually waits until something holds.
func (r *Release) Eventually(what string, holds func() bool) {
	r.Helper()
	if wait.PollUntilContextTimeout(r.Context(), 20*time.Millisecond, patience, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		r.Fatalf("never saw that %s", what)
	}
}

// Actions returns what a result says of its objects, as "created a, deleted b".
func Actions(result *modulev1.Result) string {
	var actions []string
	for _, o := range result.GetObjects() {
		actions = append(actions, label.Of(o.GetAction())+" "+o.GetRef().GetName())
	}
	slices.Sort(actions)
	return strings.Join(actions, ", ")
}

// Runs returns a result's hook runs, as "a succeeded, b failed".
func Runs(result *modulev1.Result) string {
	var runs []string
	for _, run := range result.GetHookRuns() {
		runs = append(runs, run.GetName()+" "+label.Of(run.GetPhase()))
	}
	return strings.Join(runs, ", ")
}

// Names returns the names in an inventory, as "a, b".
func Names(inventory *modulev1.Inventory) string {
	var names []string
	for _, item := range inventory.GetItems() {
		names = append(names, manifest.IDOf(item.GetRef()).Name)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
