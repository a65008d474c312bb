package scope_test

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/e2e/internal/fleettest"
	"github.com/flotilla-sh/flotilla/e2e/internal/wire"
	"github.com/flotilla-sh/flotilla/internal/jointoken"
)

// hidden is a name that only the proxy resolves. Go sends no loopback address to a proxy.
const hidden = "server.flotilla.invalid"

// connect is a proxy that wants a password, and reaches only the hidden host.
func connect(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("agent:p@ss/word")) {
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	host, port, _ := net.SplitHostPort(r.Host)
	if r.Method != http.MethodConnect || host != hidden {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	wire.Tunnel(r.Context(), w, net.JoinHostPort("127.0.0.1", port))
}

// addBehindProxy returns a cluster whose token names the server by the hidden host.
func (s *site) addBehindProxy() (name, text string) {
	name, text = s.add()
	token, err := jointoken.Parse(text)
	fleettest.Check(s.t, err)
	token.GrpcAddress = strings.Replace(token.GetGrpcAddress(), "127.0.0.1", hidden, 1)
	token.NatsAddress = strings.Replace(token.GetNatsAddress(), "127.0.0.1", hidden, 1)
	text, err = jointoken.Format(token)
	fleettest.Check(s.t, err)
	return name, text
}

func through(proxy *httptest.Server, password string) []string {
	return []string{"HTTPS_PROXY=" + strings.Replace(proxy.URL, "://", "://agent:"+password+"@", 1), "NO_PROXY=other.invalid"}
}

func TestAgentsWorkThroughAProxy(t *testing.T) {
	s := newSite(t)
	plain, secure := httptest.NewServer(http.HandlerFunc(connect)), httptest.NewTLSServer(http.HandlerFunc(connect))
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	dir := t.TempDir()
	fleettest.Files{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))}.Write(t, dir)

	for _, transport := range []string{"grpc", "nats"} {
		for _, proxy := range []*httptest.Server{plain, secure} {
			apps := s.namespace(rule("*", "*", "*"))
			name, token := s.addBehindProxy()
			env := append(through(proxy, "p%40ss%2Fword"), "SSL_CERT_FILE="+filepath.Join(dir, "ca.pem"))
			agent := s.launch(name, token, env, "--transport", transport, "--namespaces", apps.Namespace)
			s.online(name, agent)
			s.cli(name, apps.Namespace).OK("install", "web", s.chart())
			apps.ConfigMap("app")
			agent.Kill()
		}
		name, token := s.addBehindProxy()
		agent := s.launch(name, token, through(plain, "mistaken"), "--transport", transport)
		fleettest.Eventually(t, func() error {
			if log := agent.LogTail(); !strings.Contains(log, "other credentials (407)") || strings.Contains(log, "mistaken") {
				return errors.New("want the proxy's refusal, without the password, in: " + log)
			}
			return nil
		})
		agent.Kill()
	}
}
