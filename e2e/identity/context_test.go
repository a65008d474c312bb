package identity_test

import (
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestEachContextKeepsItsCredentialToItsServer(t *testing.T) {
	t.Parallel()
	prod, lab := attach(t, shared), start(t)
	cli, _ := newcomer(t)
	logInToLab := func(token string) error {
		cmd := cli.Command(t.Context(), "login", lab.config.Server, "--ca-cert", lab.config.CACert, "--context", "lab", "--token-stdin")
		cmd.Stdin = strings.NewReader(token + "\n")
		return cmd.Run()
	}
	cli.OK("context", "set", "prod", "--from", prod.Server.AdminFile())
	if logInToLab(prod.config.Token) == nil || strings.Contains(cli.OK("context", "list"), "lab") {
		t.Error("a token that the server refuses makes a login")
	}
	fleettest.Check(t, logInToLab(lab.token("tester", "viewer").Token))

	equal(t, cli.OK("context", "current"), "lab\n")
	equal(t, whoami(cli).User, "tester")
	equal(t, whoami(cli, "--context", "prod").User, "admin")
	equal(t, whoami(fleettest.NewTool(t, cli.WithEnv("FLOTILLA_CONTEXT=prod"))).Context, "prod")
	equal(t, whoami(fleettest.NewTool(t, cli.WithEnv("FLOTILLA_TOKEN="+lab.config.Token))).User, "admin")

	// A server that had been sent the other's token would call it not valid.
	fleettest.Mentions(t, cli.Fails("whoami", "--server", prod.config.Server, "--ca-cert", prod.config.CACert), "has no token")
	fleettest.Mentions(t, cli.Fails("whoami", "--context", "prod", "--server", lab.config.Server, "--ca-cert", lab.config.CACert), "has no token", "is not sent")
	fleettest.Mentions(t, cli.Fails("context", "set", "prod", "--server", lab.config.Server), "is for "+prod.config.Server)
	fleettest.Mentions(t, cli.Fails("login", lab.config.Server, "--context", "prod"), "choose another name")
	cli.OK("context", "set", "lab", "--server", prod.config.Server, "--ca-cert", prod.config.CACert)
	fleettest.Mentions(t, cli.Fails("whoami"), "has no token")

	cli.OK("context", "delete", "lab")
	fleettest.Mentions(t, cli.Fails("whoami"), "no context is current", "prod")
	fleettest.Mentions(t, cli.Fails("whoami", "--context", "lab"), `no context "lab"`)
	cli.OK("context", "use", "prod")
	equal(t, whoami(cli).User, "admin")
}

func TestAFlatConfigIsTheDefaultContext(t *testing.T) {
	t.Parallel()
	s := attach(t, shared)
	flat := fleettest.Read(t, s.Server.AdminFile())
	config := fleettest.File(t, flat)
	cli := fleettest.NewTool(t, s.CLI.WithEnv("FLOTILLA_CONFIG="+config))
	cli.OK("whoami", "--server", strings.Replace(s.config.Server, "127.0.0.1", "localhost", 1))

	cli.OK("context", "set", "bare", "--server", s.config.Server, "--ca-cert", s.config.CACert)
	equal(t, whoami(cli).Context, "default")
	cli.OK("context", "use", "bare")
	fleettest.Mentions(t, cli.Fails("whoami"), "has no token")
	cli.OK("context", "use", "default")
	equal(t, whoami(cli).User, "admin")
	fleettest.Mentions(t, fleettest.Read(t, config), flat)
}
