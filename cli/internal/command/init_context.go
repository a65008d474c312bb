package command

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/internal/version"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// routePatience is how long a new Service or load balancer gets to carry a call.
const routePatience = 15 * time.Second

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// adoptServer makes a server that is ready the current context, by its address
// if that can be reached from here and otherwise by a port-forward.
func (a *app) adoptServer(ctx context.Context, admin client.Config, forward portForward) (reach view.Reach, err error) {
	name := unfitForName.ReplaceAllString(forward.context+"."+forward.namespace, "-")
	name = cmp.Or(a.given("context", a.context), strings.TrimLeft(name[max(0, len(name)-63):], "._-"))
	before := a.file.Values(name)
	admin.ClientCert = cmp.Or(a.given("client-cert", a.config.ClientCert), before.Text("client-cert"))
	admin.ClientKey = cmp.Or(a.given("client-key", a.config.ClientKey), before.Text("client-key"))

	reach = view.Reach{Address: admin.Server, InClusterOnly: serviceOf(admin.Server) != nil, Context: name}
	if reach.PortForward = reach.InClusterOnly; !reach.PortForward {
		err = a.greet(ctx, admin, portForward{})
		if reach.PortForward = problem.Is(err, problem.Unavailable); reach.PortForward {
			a.warn(fmt.Sprintf("%s does not answer from here, so the CLI will use a port-forward until you run flotilla init again: %s", admin.Server, err))
		}
	}
	if reach.PortForward {
		err = a.greet(ctx, admin, forward)
	} else {
		forward = portForward{}
	}
	refusal := err
	route := map[string]string{"port-forward": forward.namespace, "port-forward-context": forward.context, "port-forward-kubeconfig": forward.files}
	if reach.ConfigFile, err = a.saveContext(ctx, name, admin, route); err != nil {
		return reach, err
	}
	if problem.Is(refusal, problem.Unauthenticated) {
		// With --tls-verify the operator need not have a user's certificate at hand.
		a.warn(fmt.Sprintf("the server refuses the CLI: %s; run flotilla init again with --client-cert and --client-key if it wants a certificate, "+
			"or after a restart of the server if the administrator's token was revoked", refusal))
	} else if refusal != nil {
		return reach, fmt.Errorf("the server is ready and context %s is written, but the CLI can't use it: %w", name, refusal)
	}
	return reach, nil
}

// greet calls a server that may only just have become reachable.
func (a *app) greet(ctx context.Context, admin client.Config, forward portForward) error {
	admin, err := a.withPEM(admin)
	if err != nil {
		return err
	}
	c, err := forward.dial(admin)
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, routePatience)
	defer cancel()
	server, err := c.Releases().GetVersion(ctx, &flotillav1.GetVersionRequest{}, grpc.WaitForReady(true))
	a.notePinned("the server", server.GetVersion())
	return err
}

// notePinned says why what was set up is not of this version.
func (a *app) notePinned(program, running string) {
	if running != "" && running != version.String() && !a.typed["image"] {
		a.warn(fmt.Sprintf("%s is %s, and this CLI is %s: an upgrade moves it to the CLI's version unless its image has a tag, which only --image changes",
			program, running, version.String()))
	}
}

// serviceOf returns the name and namespace in an address that has meaning only
// within a cluster, or nil.
func serviceOf(address string) []string {
	host, _, _ := net.SplitHostPort(address)
	if parts := strings.Split(host, "."); len(parts) == 3 && parts[2] == "svc" {
		return parts[:2]
	}
	return nil
}
