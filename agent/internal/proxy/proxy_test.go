package proxy_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/flotilla-sh/flotilla/agent/internal/proxy"
)

// answerOnce accepts a connection, reads a request if one is due, and sends text.
func answerOnce(t *testing.T, request bool, text string) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			if request {
				_, _ = http.ReadRequest(bufio.NewReader(conn))
			}
			_, _ = io.WriteString(conn, text)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func hears(t *testing.T, address, want string) {
	t.Helper()
	conn, err := proxy.Dial(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if got, err := io.ReadAll(conn); err != nil || string(got) != want {
		t.Fatalf("heard %q, %v; want %q", got, err, want)
	}
}

func TestAGreetingThatComesWithTheProxysAnswerIsKept(t *testing.T) {
	t.Setenv("HTTPS_PROXY", answerOnce(t, true, "HTTP/1.1 200 OK\r\n\r\nINFO"))
	t.Setenv("NO_PROXY", "other.invalid")
	hears(t, "server.invalid:4222", "INFO")
}

func TestNoProxyExemptsAnAddress(t *testing.T) {
	// This address leads to loopback, but Go doesn't exempt it by itself.
	address := strings.Replace(answerOnce(t, false, "direct"), "127.0.0.1", "0.0.0.0", 1)
	t.Setenv("HTTPS_PROXY", answerOnce(t, true, "HTTP/1.1 200 OK\r\n\r\nproxied"))
	t.Setenv("NO_PROXY", "other.invalid")
	hears(t, address, "proxied")
	t.Setenv("NO_PROXY", "0.0.0.0")
	hears(t, address, "direct")
}

func TestAnUnusableProxyIsRefusedWithoutItsPassword(t *testing.T) {
	for setting, usable := range map[string]bool{
		"proxy:3128": true, "https://me:hunter%2F2@proxy/": true,
		"socks5://me:hunter@proxy": false, "http://me:hunter/2@proxy:3128": false, "http://me:hunter%@proxy": false,
	} {
		t.Setenv("HTTPS_PROXY", setting)
		if err := proxy.Check(); (err == nil) != usable || err != nil && strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: %v", setting, err)
		}
	}
}
