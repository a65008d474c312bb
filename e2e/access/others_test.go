package access_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/internal/digest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestOthersPlansAndOperationsAreClosed(t *testing.T) {
	s := newScene(t)
	d := s.member("deployer")
	wide := id(s.Flotilla, "plan", "app", s.chart(s.role("")), "--approval")
	theirs := id(s.other.Flotilla, "plan", "app", s.chart(), "--set", "value="+secret)
	for _, plan := range []string{wide, theirs, "p-absent"} {
		s.refused(d.bare, "plan", "show", plan)
		s.refused(d.bare, "apply", plan)
	}

	waiting, done := id(s.root, "apply", wide, "--detach"), id(s.root, "apply", theirs)
	for _, verb := range []string{"approve", "pause", "resume", "undo"} {
		s.refused(d.bare, "rollout", verb, waiting)
	}
	s.refused(d.bare, "rollout", "status", done)
	listed := d.bare.OK("rollout", "list")
	fleettest.Mentions(t, listed, waiting)
	s.lacks(listed, done)

	operation := fleettest.JSON[[]struct{ ID string }](s.other.Flotilla, "operation", "list")[0].ID
	s.want("the answer for an operation that is not there",
		strings.ReplaceAll(s.refused(d.bare, "operation", "cancel", "op-absent"), "op-absent", operation), s.refused(d.bare, "operation", "cancel", operation))
}

func TestAnUndoHasTheLimitsOfWhoAsks(t *testing.T) {
	s := newScene(t)
	d := s.member("deployer")
	s.Flotilla.OK("install", "app", s.chart(s.hide()))
	rollout := id(d.bare, "apply", id(d.Tool, "plan", "app", s.chart(), "--set", "value=new"))
	out, _ := d.bare.Run(t.Context(), "rollout", "undo", rollout)
	fleettest.Mentions(t, out.Stdout+out.Stderr, denied)
	s.WantHistory("app", "1 superseded, 2 deployed")
	s.root.OK("rollout", "undo", rollout)
	s.want("the copy", s.ConfigMap("copy")["value"], secret)
}

func TestDeferredWorkKeepsItsLimit(t *testing.T) {
	s := newScene(t)
	late := unique("late")
	token, err := shared.AddCluster(t.Context(), late)
	fleettest.Check(t, err)
	d := s.token("deployer", "--cluster", late, "-n", s.Namespace)
	out, _ := d.bare.Run(t.Context(), "install", "app", s.chart(s.role("")), "--cluster", late, "-n", s.Namespace, "--offline=defer")
	s.want("the status of a deferred install: "+out.Stderr, out.Status, 4)

	agent := shared.Agent(late, "--join", token, "--transport", "nats", "--kubeconfig", s.Kubeconfig, "--namespace", late)
	fleettest.Launch(t, agent)
	out, _ = d.bare.Run(t.Context(), "operation", "watch", fleettest.JSON[[]struct{ ID string }](d.bare, "operation", "list")[0].ID)
	fleettest.Mentions(t, out.Stdout+out.Stderr, denied, "cluster-scoped")
	s.want("the ClusterRole exists", s.hasRole(), false)
	fleettest.Mentions(t, s.root.OK("audit", "--user", "agent:"+late), "enrol")
}

func TestKeysAndDigestsAreEachUsersOwn(t *testing.T) {
	s := newScene(t)
	first, second := s.dial(s.member("deployer")), s.dial(s.member("deployer"))
	ref := &flotillav1.ReleaseRef{Cluster: s.Cluster.Name, Namespace: s.Namespace, Name: "app"}

	submit := func(c flotillav1.ReleaseServiceClient) string {
		stream, err := c.UninstallRelease(t.Context(), &flotillav1.UninstallReleaseRequest{Release: ref, Submit: &flotillav1.SubmitOptions{IdempotencyKey: "same"}})
		fleettest.Check(t, err)
		answer, err := stream.Recv()
		fleettest.Check(t, err)
		return answer.GetUpdate().GetOperation().GetId()
	}
	mine := submit(first.Releases())
	s.want("a repeat joins", submit(first.Releases()) == mine, true)
	s.want("another user joins", submit(second.Releases()) == mine, false)

	content := []byte(rand.Text())
	use := func(c flotillav1.ReleaseServiceClient) error {
		_, err := c.PreviewRelease(t.Context(), &flotillav1.PreviewReleaseRequest{Change: &flotillav1.Change{Request: &flotillav1.Change_Install{
			Install: &flotillav1.InstallReleaseRequest{Release: ref, Chart: &flotillav1.ChartInput{Digest: digest.Of(content)}},
		}}})
		return err
	}
	absent := use(second.Releases())
	s.want("the reason for absent content", problem.ReasonOf(absent), problem.ContentMissing)
	_, err := first.Upload(t.Context(), content)
	fleettest.Check(t, err)
	s.want("the answer for another's content", use(second.Releases()), absent)
	s.want("the reason for one's own, which is no chart", problem.ReasonOf(use(first.Releases())), problem.Chart)
}
