package identity_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestOnlyTheCommandLineScopesAToken(t *testing.T) {
	t.Parallel()
	s := attach(t, shared)
	config := fleettest.File(t, fleettest.Read(t, s.Server.AdminFile())+"cluster: usual\nnamespace: usual\nttl: 1h\n")
	s.admin = fleettest.NewTool(t, s.CLI.WithEnv("FLOTILLA_CONFIG="+config, "FLOTILLA_CLUSTER_SELECTOR=a=b", "HELM_NAMESPACE=helm"))

	wide := s.token("wide", "viewer")
	equal(t, whoami(s.bearing(wide.Token)), caller{User: "wide", Grants: []grant{{Role: "viewer"}}})
	if left := time.Until(*wide.Expires); left < 89*24*time.Hour || left > 90*24*time.Hour {
		t.Errorf("it expires in %s", left)
	}
	out := s.admin.Exits(0, "token", "create", "warned", "--role", "viewer")
	fleettest.Mentions(t, out.Stderr, "default cluster-selector does not limit", "default namespace does not limit")
	narrow := s.token("narrow", "deployer", "--cluster", "b", "--cluster", "a", "--cluster-selector", "env=lab", "-n", "default", "-n", "shop", "--ttl", "0")
	equal(t, whoami(s.bearing(narrow.Token)).Grants, []grant{{"deployer", "env=lab", []string{"a", "b"}, []string{"default", "shop"}}})
	equal(t, narrow.Expires, nil)

	listed := s.admin.OK("token", "list")
	fleettest.Mentions(t, listed, narrow.ID, "deployer on a,b with env=lab in default,shop")
	if strings.Contains(listed+s.admin.OK("token", "list", "-o", "json")+fleettest.Read(t, s.Server.Command.Log), narrow.Token) {
		t.Error("a token's text is shown again")
	}
	for _, flag := range []string{"--cluster=", "--namespace=", "--cluster-selector="} {
		fleettest.Mentions(t, s.admin.Fails("token", "create", "x", "--role", "admin", flag), "must not be empty")
	}
}

func TestOnlyAnUnrestrictedAdminManagesTokens(t *testing.T) {
	t.Parallel()
	s := attach(t, shared)
	for _, args := range [][]string{{"deployer"}, {"admin", "--cluster", "local"}, {"admin", "--cluster-selector", "!x"}, {"admin", "-n", "shop"}} {
		lesser := s.token("lesser", args[0], args[1:]...)
		for _, line := range []string{"token create wider --role viewer", "token list", "token revoke " + lesser.ID} {
			fleettest.Mentions(t, s.bearing(lesser.Token).Fails(strings.Fields(line)...), "permission denied")
		}
	}
	made := fleettest.JSON[token](s.bearing(s.token("deputy", "admin").Token), "token", "create", "made", "--role", "viewer")
	equal(t, made.Creator, "deputy")
}

func TestRevocationEndsOpenStreams(t *testing.T) {
	t.Parallel()
	s := attach(t, shared)
	first, second, third := s.token("ci", "viewer"), s.token("ci", "viewer"), s.token("ci", "viewer")
	firstEnded, secondEnded := s.hold(first.Token), s.hold(second.Token)

	s.admin.OK("token", "revoke", first.ID)
	firstEnded(codes.Unauthenticated, "revoked")
	fleettest.Mentions(t, s.bearing(first.Token).Fails("cluster", "list"), "revoked")
	s.bearing(second.Token).OK("cluster", "list")

	equal(t, len(fleettest.JSON[[]token](s.admin, "token", "revoke", "ci")), 2)
	secondEnded(codes.Unauthenticated, "revoked")
	s.bearing(third.Token).Fails("cluster", "list")
	fleettest.Mentions(t, s.admin.Fails("token", "revoke", "ci"), "no token has")
}

func TestAdminConfigIsTheWayBackIn(t *testing.T) {
	t.Parallel()
	s := start(t)
	out, err := s.CLI.Run(t.Context(), "token", "revoke", "admin")
	fleettest.Check(t, err)
	fleettest.Mentions(t, out.Stderr, "restart the server")
	s.admin.Fails("whoami")

	s = s.restart()
	namesake, superseded := s.token("admin", "admin"), s.config.Token
	fleettest.Check(t, os.Remove(s.Server.AdminFile()))
	s = s.restart()
	equal(t, whoami(s.admin).User, "admin")
	s.bearing(superseded).Fails("whoami")
	s.bearing(namesake.Token).OK("whoami")
}

func TestReplicasShareRevocationsAndKeepEachOthersAdmins(t *testing.T) {
	t.Parallel()
	replicas, err := fleet.StartReplicas(t.Context(), fleet.Options{Dir: t.TempDir()})
	fleettest.Check(t, err)
	t.Cleanup(replicas.Stop)
	// direct passes the balancer by, with the replica's own admin.yaml.
	direct := func(i int) *server {
		f := &fleet.Fleet{Server: replicas.Servers[i]}
		f.CLI = replicas.CLI.WithEnv("FLOTILLA_CONFIG="+f.Server.AdminFile(), "FLOTILLA_SERVER="+f.Server.Addr)
		s := attach(t, f)
		s.config.Server = f.Server.Addr
		return s
	}
	one, other := direct(0), direct(1)

	ended := other.hold(one.token("ci", "viewer").Token)
	one.admin.OK("token", "revoke", "ci")
	ended(codes.Unauthenticated, "revoked")

	fleettest.Check(t, os.Remove(other.Server.AdminFile()))
	other.restart().admin.OK("whoami")
	one.bearing(other.config.Token).Fails("whoami")
	direct(2).admin.OK("whoami")
	equal(t, len(fleettest.JSON[[]token](one.admin, "token", "list")), len(replicas.Servers))
}
