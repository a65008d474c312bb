package access_test

import (
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestARevocationNamesTheWorkThatGoesOn(t *testing.T) {
	s := newScene(t)
	late := unique("late")
	_, err := shared.AddCluster(t.Context(), late)
	fleettest.Check(t, err)
	bearer, holder := s.token("deployer", "-n", s.Namespace), s.certified()
	binding := id(s.root, "access", "grant", "--user", holder.name, "--role", "deployer", "-n", s.Namespace)

	for _, c := range []struct {
		user
		revoke []string
	}{{bearer, []string{"token", "revoke", bearer.name}}, {holder, []string{"access", "revoke", binding}}} {
		release := unique("app")
		deferred, _ := c.bare.Run(t.Context(), "install", release, s.chart(), "--cluster", late, "-n", s.Namespace, "--offline=defer")
		s.want("the status of a deferred install: "+deferred.Stderr, deferred.Status, 4)
		rollout := id(c.bare, "apply", id(c.Tool, "plan", release, s.chart(), "--approval"), "--detach")

		out := s.root.Exits(0, c.revoke...)
		fleettest.Mentions(t, out.Stderr, "operation list --unfinished --user "+c.name, "rollout pause "+rollout)
		s.want("its operations", names(s.root, "operation", "list", "--unfinished", "--user", c.name), []string{release})
		s.want("its rollouts", fleettest.JSON[[]struct{ ID string }](s.root, "rollout", "list", "--user", c.name), []struct{ ID string }{{rollout}})
	}

	out := s.root.Exits(0, "token", "revoke", s.member("deployer").name)
	s.want("what is said of an idle user", out.Stderr, "")
}

func TestADefaultClusterIsSaidNotToLimitABinding(t *testing.T) {
	s := newScene(t)
	out, err := shared.CLI.WithEnv("FLOTILLA_CLUSTER=usual").Run(t.Context(), "access", "grant", "--user", s.certified().name, "--role", "viewer")
	fleettest.Check(t, err)
	fleettest.Mentions(t, out.Stdout+out.Stderr, "on all clusters", "default cluster does not limit the binding")
}
