package install_test

import (
	"bufio"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
)

// dashboardOpens redeems the link of flotilla ui, which must hold a port-forward open for it.
func (s site) dashboardOpens() {
	ui := s.flotilla.Command(s.Context(), "ui", "--print")
	out, err := ui.StdoutPipe()
	s.check(err)
	s.check(ui.Start())
	link, err := bufio.NewReader(out).ReadString('\n')
	s.check(err)
	page, ticket, _ := strings.Cut(strings.TrimSpace(link), "#")
	request, err := http.NewRequestWithContext(s.Context(), http.MethodPost, page, strings.NewReader(url.Values{"ticket": {ticket}}.Encode()))
	s.check(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	jar, _ := cookiejar.New(nil)
	pastTheWarning := &tls.Config{InsecureSkipVerify: true} //nolint:gosec // As a user does on loopback.
	response, err := (&http.Client{Jar: jar, Transport: &http.Transport{TLSClientConfig: pastTheWarning}}).Do(request)
	s.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.check(err)
	fleettest.Mentions(s.T, string(body), "No clusters yet")
	s.check(ui.Process.Signal(os.Interrupt))
	s.check(ui.Wait())
}
