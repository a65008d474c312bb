package web_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleet"
	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/pki"
	"github.com/flotilla-sh/flotilla/pkg/client"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// another starts a server without clusters. Arguments that name one of files become its path.
func another(t *testing.T, files fleettest.Files, args ...string) *fleet.Fleet {
	t.Helper()
	folder := t.TempDir()
	files.Write(t, folder)
	for i, arg := range args {
		if files[arg] != "" {
			args[i] = filepath.Join(folder, arg)
		}
	}
	f, err := fleet.Start(t.Context(), fleet.Options{Dir: folder, ServerArgs: args})
	fleettest.Check(t, err)
	t.Cleanup(f.Stop)
	return f
}

func trusting(t *testing.T, authority pki.Pair, own ...pki.Pair) *tls.Config {
	t.Helper()
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(authority.Cert))
	for _, pair := range own {
		certificate, err := tls.X509KeyPair([]byte(pair.Cert), []byte(pair.Key))
		fleettest.Check(t, err)
		config.Certificates = append(config.Certificates, certificate)
	}
	return config
}

// fetch posts the form if there is one, and returns the last answer's status, header and body as text.
func fetch(t *testing.T, secure *tls.Config, jar http.CookieJar, address string, form url.Values) string {
	t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode()))
	fleettest.Check(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := (&http.Client{Jar: jar, Transport: &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}}).Do(request)
	fleettest.Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	fleettest.Check(t, err)
	return fmt.Sprintln(response.Status, response.Header, string(body))
}

func TestOwnCertificates(t *testing.T) {
	t.Parallel()
	authority := pki.NewAuthority("ours")
	served, carol := authority.Server("server"), authority.User("carol", time.Hour)
	f := another(t, fleettest.Files{"ca.crt": authority.Cert, "tls.crt": served.Cert, "tls.key": served.Key},
		"--tls-cert", "tls.crt", "--tls-key", "tls.key", "--tls-client-ca", "ca.crt", "--tls-verify")
	cli := fleettest.NewTool(t, f.CLI.WithEnv("FLOTILLA_CLIENT_CERT="+carol.Cert, "FLOTILLA_CLIENT_KEY="+carol.Key))
	base, holder := "https://"+f.Server.Addr, trusting(t, authority, carol)
	jar, _ := cookiejar.New(nil)

	_, ticket, _ := strings.Cut(strings.TrimSpace(cli.OK("ui", "--print")), "#")
	fleettest.Mentions(t, fetch(t, holder, jar, base+"/signin", url.Values{"ticket": {ticket}, "next": {"//127.0.0.1:1/"}}),
		"200 OK", ">admin<", "No clusters yet", "default-src 'none'; script-src 'self'; style-src 'self'", "no-store")
	fleettest.Mentions(t, fetch(t, trusting(t, authority), jar, base, nil), "403", "requires a client certificate")
	cli.OK("access", "grant", "--user", "cert:carol", "--role", "viewer")
	fleettest.Mentions(t, fetch(t, holder, jar, base+"/signin", url.Values{}), "200 OK", ">cert:carol<")

	copied, _ := cookiejar.New(nil)
	address, _ := url.Parse(base)
	copied.SetCookies(address, jar.Cookies(address))
	fetch(t, holder, jar, base+"/signout", url.Values{})
	fleettest.Mentions(t, fetch(t, holder, copied, base, nil), "401", "session has ended")

	// A gRPC client that greets as a browser does is served too, loses its stream with its token, and doesn't upset the shutdown.
	proxy := holder.Clone()
	proxy.NextProtos = []string{"h2", "http/1.1"}
	conn, err := grpc.NewClient("passthrough:///"+f.Server.Addr, grpc.WithTransportCredentials(credentials.NewTLS(proxy)))
	fleettest.Check(t, err)
	defer conn.Close()
	token := fleettest.JSON[struct{ Token string }](cli, "token", "create", "brief", "--role", "viewer").Token
	revoked, err := healthv1.NewHealthClient(conn).Watch(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token), &healthv1.HealthCheckRequest{})
	fleettest.Check(t, err)
	_, err = revoked.Recv()
	fleettest.Check(t, err)
	cli.OK("token", "revoke", "brief")
	_, err = revoked.Recv()
	fleettest.Mentions(t, fmt.Sprint(err), "revoked")
	watch, err := healthv1.NewHealthClient(conn).Watch(t.Context(), &healthv1.HealthCheckRequest{})
	fleettest.Check(t, err)
	_, err = watch.Recv()
	fleettest.Check(t, err)
	fleettest.Check(t, f.Server.Signal(os.Interrupt))
	fleettest.Check(t, f.Server.Wait(t.Context()))
}

func TestRelayIsOnlyForTheServerItself(t *testing.T) {
	t.Parallel()
	authority := pki.NewAuthority("ours")
	served, carol := authority.Server("server"), trusting(t, authority, authority.User("carol", time.Hour)).Certificates[0]
	f := another(t, fleettest.Files{"ca.crt": authority.Cert, "tls.crt": served.Cert, "tls.key": served.Key},
		"--tls-cert", "tls.crt", "--tls-key", "tls.key", "--tls-client-ca", "ca.crt")
	c, err := client.New(client.Config{Server: f.Server.Addr, CACert: authority.Cert})
	fleettest.Check(t, err)
	defer c.Close()
	ctx := metadata.AppendToOutgoingContext(t.Context(), "flotilla-relayed-certificate-bin", string(carol.Certificate[0]))
	if me, err := c.Identity().WhoAmI(ctx, &flotillav1.WhoAmIRequest{}); !problem.Is(err, problem.Unauthenticated) {
		t.Errorf("a certificate without its key gives %v, %v", me, err)
	}
}

func TestTurnedOff(t *testing.T) {
	t.Parallel()
	f := another(t, nil, "--dashboard=false")
	fleettest.Mentions(t, fleettest.NewTool(t, f.CLI).Fails("ui", "--print"), "has no dashboard")
}
