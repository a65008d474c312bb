package command

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flotilla-sh/flotilla/cli/internal/tunnel"
	"github.com/flotilla-sh/flotilla/cli/internal/view"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

func (a *app) ui() *cobra.Command {
	var printOnly bool
	cmd := &cobra.Command{
		Use:   "ui [PLAN | ROLLOUT]",
		Short: "Open the dashboard in a browser, signed in",
		Long: `Open the server's dashboard, signed in as the user that the CLI is, at the fleet or
at the plan or rollout with that ID. The link works once, within 2 minutes. The
session ends with your credential, or after 12 hours.

If the server is reached by a port-forward, this keeps one open for the browser,
until Ctrl-C.`,
		Example:           "  flotilla ui\n  flotilla ui p-k3xq7ab2mf\n  flotilla ui --print",
		Args:              arguments(0, 1),
		ValidArgsFunction: firstOnly(a.completeRollouts),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			query, err := pageQuery(args)
			if err != nil {
				return err
			}
			return a.openDashboard(ctx, c, query, printOnly)
		}),
	}
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the link, and don't open a browser")
	return cmd
}

// pageQuery returns what leads from the sign-in to the page of an ID, if there is one.
func pageQuery(args []string) (string, error) {
	if len(args) == 0 {
		return "", nil
	}
	kind, _, _ := strings.Cut(args[0], "-")
	section, known := map[string]string{"p": "/plans/", "r": "/rollouts/"}[kind]
	if !known {
		return "", fmt.Errorf("%q is not the ID of a plan (p-…) or of a rollout (r-…)", args[0])
	}
	return "?next=" + url.QueryEscape(section+url.PathEscape(args[0])), nil
}

func (a *app) openDashboard(ctx context.Context, c *client.Client, query string, printOnly bool) error {
	ticket, err := c.Dashboard().CreateTicket(ctx, &flotillav1.CreateTicketRequest{})
	if err != nil {
		return err
	}
	address := a.config.Server
	var local net.Listener
	if a.forwarded(a.config) {
		if local, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
			return err
		}
		defer local.Close()
		address = local.Addr().String()
	}
	link := "https://" + address + strings.Replace(ticket.GetPath(), "#", query+"#", 1)
	if printOnly || a.format != view.Table {
		err = a.printer().Link(link, ticket.GetExpires())
	} else {
		err = a.browse(link, address)
	}
	if err != nil || local == nil {
		return err
	}
	cluster, err := a.forward.load()
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	a.tell("Forwarding %s to the server. Press Ctrl-C to stop.", address)
	return tunnel.Tunnel{Config: cluster, Namespace: a.forward.namespace}.Serve(ctx, local, func(err error) { a.tell("WARNING: %s", err) })
}

// browse keeps the link, with its ticket, off the terminal.
func (a *app) browse(link, address string) error {
	a.tell("Opening https://%s in your browser.", address)
	select {
	case err := <-openBrowser(link):
		if err != nil {
			return fmt.Errorf("no browser could be opened: %w; flotilla ui --print gives a link to open yourself", err)
		}
	case <-time.After(3 * time.Second):
	}
	return nil
}
