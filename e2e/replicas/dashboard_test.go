package replicas_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

func TestABrowsersSessionIsTheSameOnEveryReplica(t *testing.T) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(fleettest.Admin(t, replicas.Servers[0]).CACert))
	browser := &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	cli := fleettest.NewTool(t, replicas.CLI.WithEnv("FLOTILLA_SERVER="+replicas.Servers[0].Addr))
	_, ticket, _ := strings.Cut(strings.TrimSpace(cli.OK("ui", "--print")), "#")
	var cookies []*http.Cookie
	for _, step := range []struct {
		replica      int
		method, path string
		status       int
	}{
		{1, http.MethodPost, "/signin", http.StatusSeeOther},
		{2, http.MethodPost, "/signin", http.StatusUnauthorized},
		{2, http.MethodGet, "/clusters", http.StatusOK},
		{0, http.MethodPost, "/signout", http.StatusSeeOther},
		{1, http.MethodGet, "/clusters", http.StatusUnauthorized},
	} {
		request, err := http.NewRequestWithContext(t.Context(), step.method, "https://"+replicas.Servers[step.replica].Addr+step.path, strings.NewReader("ticket="+ticket))
		fleettest.Check(t, err)
		request.Host = replicas.Balancer.Addr
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		for _, cookie := range cookies {
			request.AddCookie(cookie)
		}
		response, err := browser.Do(request)
		fleettest.Check(t, err)
		response.Body.Close()
		if cookies == nil {
			cookies = response.Cookies()
		}
		if response.StatusCode != step.status {
			t.Fatalf("%+v: %s", step, response.Status)
		}
	}
}
