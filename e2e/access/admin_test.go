package access_test

import (
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestALimitedAdminCannotWidenItself(t *testing.T) {
	s := newScene(t)
	mine, theirs, team := unique("mine"), unique("theirs"), "team="+s.Namespace
	s.root.OK("cluster", "add", mine, "--label", team)
	s.root.OK("cluster", "add", theirs)
	a, inNamespace := s.token("admin", "--cluster-selector", team).bare, s.token("admin", "--cluster", mine, "-n", "shop").bare
	foreign := id(s.root, "access", "grant", "--user", "cert:"+theirs, "--role", "viewer")

	for _, line := range []string{
		"token create more --role viewer --cluster-selector " + team,
		"cluster label " + theirs + " " + team,
		"cluster label " + mine + " env=prod",
		"cluster add " + unique("new") + " --label " + team,
		"cluster add " + theirs + " --reissue",
		"cluster add " + mine + " --reissue --label env=prod",
		"cluster remove " + theirs,
		"access grant --user cert:me --role viewer",
		"access grant --user cert:me --role viewer --cluster " + mine,
		"access revoke " + foreign,
		"access check --user cert:" + theirs,
	} {
		s.refused(a, strings.Fields(line)...)
	}
	s.refused(inNamespace, "cluster", "add", mine, "--reissue")
	s.refused(inNamespace, "access", "grant", "--user", "cert:me", "--role", "viewer", "--cluster", mine)

	given := id(a, "access", "grant", "--group", "cert:"+mine, "--role", "deployer", "--cluster-selector", team+",env=dev", "-n", "shop")
	s.want("its bindings", fleettest.JSON[[]struct{ ID string }](a, "access", "list"), "[{"+given+"}]")
	a.OK("access", "revoke", given)
	a.OK("cluster", "add", mine, "--reissue")
	log := a.OK("audit")
	fleettest.Mentions(t, log, "add-cluster")
	for _, e := range entries(a) {
		s.want("the cluster of an entry", e.Cluster, mine)
	}
	a.OK("cluster", "remove", mine)
}

func TestAWatchEndsWithItsBindingOrLabel(t *testing.T) {
	s := newScene(t)
	away, team, group := unique("away"), "team="+s.Namespace, unique("group")
	s.root.OK("cluster", "add", away, "--label", team)
	person := s.certified(group)
	s.refused(person.bare, "list")
	person.bare.Fails("access", "check", "--cluster", away, "-n", "shop", "--role", "viewer")

	grant := []string{"access", "grant", "--group", "cert:" + group, "--role", "viewer", "--cluster", away}
	binding := id(s.root, grant...)
	s.want("granting again", id(s.root, grant...), binding)
	person.bare.OK("access", "check", "--cluster", away, "-n", "shop", "--role", "viewer")
	fleettest.Mentions(t, s.root.Fails("access", "grant", "--user", "admin", "--role", "viewer"), "cert: or oidc:")

	_, _ = s.root.Run(t.Context(), "install", "app", s.chart(), "--cluster", away, "--offline=defer")
	operation := fleettest.JSON[[]struct{ ID string }](person.bare, "operation", "list")[0].ID
	var watches []flotillav1.OperationService_WatchOperationClient
	for _, u := range []user{person, s.token("viewer", "--cluster-selector", team)} {
		watch, err := s.dial(u).Operations().WatchOperation(t.Context(), &flotillav1.WatchOperationRequest{Id: operation})
		fleettest.Check(t, err)
		_, err = watch.Recv()
		fleettest.Check(t, err)
		watches = append(watches, watch)
	}
	s.root.OK("access", "revoke", binding)
	s.root.OK("cluster", "label", away, "team-")
	for _, watch := range watches {
		_, err := watch.Recv()
		s.want("the end of a watch", problem.ReasonOf(err), problem.PermissionDenied)
	}
	s.refused(person.bare, "list")
}
