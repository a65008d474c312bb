// Package proxy makes the agent's connections to the server, through the proxy
// that HTTPS_PROXY names unless NO_PROXY exempts the address. The proxy only
// carries bytes: the agent's TLS still ends at the server.
package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"
)

// Dial connects to HOST:PORT. Behind a proxy, only the proxy resolves the host.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	via, err := httpproxy.FromEnvironment().ProxyFunc()(&url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	if via == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	conn, err := connect(ctx, via)
	if err == nil {
		conn, err = tunnel(ctx, conn, via.User, address)
	}
	if err != nil {
		return nil, fmt.Errorf("reaching %s through the proxy %s: %w", address, via.Host, err)
	}
	return conn, nil
}

// Check refuses an HTTPS_PROXY that Dial can't use. Go would ignore one that it
// can't parse, and connect directly. The error never quotes the password.
func Check() error {
	setting := httpproxy.FromEnvironment().HTTPSProxy
	if setting == "" {
		return nil
	}
	via, _ := (&httpproxy.Config{HTTPSProxy: setting}).ProxyFunc()(&url.URL{Scheme: "https", Host: "server.invalid"})
	if via == nil || via.Scheme != "http" && via.Scheme != "https" || via.Hostname() == "" || len(via.Path) > 1 || via.RawQuery+via.Fragment != "" {
		return errors.New("HTTPS_PROXY must be like http://HOST:PORT or https://USER:PASSWORD@HOST:PORT, with special characters in the password percent-encoded")
	}
	return nil
}

func connect(ctx context.Context, via *url.URL) (net.Conn, error) {
	if via.Scheme == "https" {
		return new(tls.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "443")))
	}
	return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")))
}

// tunnel closes conn if it fails.
func tunnel(ctx context.Context, conn net.Conn, user *url.Userinfo, address string) (net.Conn, error) {
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	early, err := ask(conn, user, address)
	if !keep() {
		return nil, ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return tunnelled{conn, io.MultiReader(io.LimitReader(early, int64(early.Buffered())), conn)}, nil
}

// longestAnswer bounds a proxy's headers.
const longestAnswer = 64 << 10

// ask returns the reader of the answer, which may hold the server's first bytes:
// NATS speaks before it is spoken to.
func ask(conn net.Conn, user *url.Userinfo, address string) (*bufio.Reader, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(io.LimitReader(conn, longestAnswer))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusProxyAuthRequired:
		return nil, errors.New("it wants other credentials (407): give them in HTTPS_PROXY, as USER:PASSWORD@HOST")
	case response.StatusCode/100 != 2:
		return nil, fmt.Errorf("it answered %.80q: let it CONNECT to that port, or add the host to NO_PROXY", response.Status)
	}
	return reader, nil
}

type tunnelled struct {
	net.Conn
	reader io.Reader
}

func (t tunnelled) Read(p []byte) (int, error) { return t.reader.Read(p) }
