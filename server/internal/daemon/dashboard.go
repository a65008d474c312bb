package daemon

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc/test/bufconn"

	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/web"
	"github.com/flotilla-sh/flotilla/server/internal/web/portshare"
	"github.com/flotilla-sh/flotilla/server/internal/web/session"
)

// DashboardSettings are the flags of the dashboard.
type DashboardSettings struct {
	On                     bool
	ClientID, ClientSecret string
}

func (s *DashboardSettings) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.On, "dashboard", true, "serve the dashboard to browsers on --listen")
	flags.StringVar(&s.ClientID, "dashboard-client-id", "", "the dashboard's client ID at --oidc-issuer, which must be an --oidc-audience (default the first)")
	flags.StringVar(&s.ClientSecret, "dashboard-client-secret", "", "that client's secret, if it has one; prefer FLOTILLA_DASHBOARD_CLIENT_SECRET")
}

func (s *DashboardSettings) check(trusted auth.IssuerSettings) error {
	switch {
	case s.ClientID+s.ClientSecret != "" && (!s.On || trusted.URL == ""):
		return problem.New(problem.Invalid, "--dashboard-client-id and --dashboard-client-secret need --oidc-issuer and the dashboard")
	case s.ClientID != "" && !slices.Contains(trusted.Audiences, s.ClientID):
		return problem.New(problem.Invalid, "--dashboard-client-id %q must also be an --oidc-audience, or its ID tokens would be refused", s.ClientID)
	}
	return nil
}

func (d *daemon) serveTickets() {
	tickets := &web.Tickets{}
	if d.settings.Dashboard.On {
		tickets.Store = session.Tickets(d.store)
	}
	flotillav1.RegisterDashboardServiceServer(d.grpc, tickets)
}

// serveUsers serves --listen: gRPC and, unless it is off, the dashboard. start
// runs what ends with the daemon's stops.
func (d *daemon) serveUsers(start func(func() error)) (err error) {
	if !d.settings.Dashboard.On {
		start(func() error { return d.serve(d.ports.grpc) })
		return nil
	}
	parts := web.Parts{
		Sessions: session.Sessions(d.store), Tickets: session.Tickets(d.store),
		Admit: d.users.AdmitBrowser, Audit: d.audit.Mention, Log: d.log.Named("web"),
	}
	if trusted := d.settings.Identity.Issuer; trusted.URL != "" {
		parts.Issuer = &web.Issuer{
			URL: trusted.URL, HTTP: d.users.IssuerClient(trusted.URL),
			ClientID: cmp.Or(d.settings.Dashboard.ClientID, trusted.Audiences[0]), ClientSecret: d.settings.Dashboard.ClientSecret,
		}
	}
	inProcess := bufconn.Listen(256 << 10)
	parts.API, err = client.NewWithDialer(client.Config{Server: "127.0.0.1:0", CACert: d.authority.PEM()},
		func(ctx context.Context, _ string) (net.Conn, error) { return inProcess.DialContext(ctx) })
	if err != nil {
		return err
	}
	d.onStop(func(context.Context) { _ = parts.API.Close() })
	pages, err := web.New(parts)
	if err != nil {
		return err
	}
	d.tidyEvery(time.Hour, "expired sessions", func(ctx context.Context) error {
		return errors.Join(parts.Sessions.Tidy(ctx), parts.Tickets.Tidy(ctx))
	})

	port := portshare.Split(d.ports.grpc)
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	d.onStop(func(context.Context) {
		stop()
		<-stopped
	})
	start(func() error { return d.serve(inProcess) })
	start(func() error { return d.serve(port.GRPC) })
	start(func() error {
		port.Run()
		return nil
	})
	start(func() error {
		defer close(stopped)
		return port.ServeWeb(ctx, d.users.BrowserTLS(d.secure), pages, bounded(d.grpc), parts.Log)
	})
	return nil
}

// bounded stands in for flow control, which gRPC lacks under net/http: it would
// buffer all that a client sends. An upload is read as it comes, and has its own limit.
func bounded(rpc http.Handler) http.Handler {
	const framing = 5
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != flotillav1.ReleaseService_UploadContent_FullMethodName {
			r.Body = http.MaxBytesReader(w, r.Body, maxRequest+framing)
		}
		rpc.ServeHTTP(w, r)
	})
}
