package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/flotilla-sh/flotilla/internal/issuer"
)

// ByBrowser logs in with an authorization code and PKCE. It gives show the page
// to open, and waits for the browser at redirect, where port 0 means any.
func (i Issuer) ByBrowser(ctx context.Context, redirect string, show func(page string)) (Session, error) {
	ctx, p, err := i.discover(ctx)
	if err != nil {
		return Session{}, err
	}
	if err := issuer.CheckURL(p.party.OAuth.Endpoint.AuthURL); err != nil {
		return Session{}, fmt.Errorf("%s has no page to log in on: %w", i.URL, err)
	}
	listener, address, err := listen(ctx, redirect)
	if err != nil {
		return Session{}, fmt.Errorf("--oidc-redirect-url: %w", err)
	}
	p.party.OAuth.RedirectURL = address
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	show(p.party.OAuth.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)))

	reply, err := await(ctx, listener, state)
	if err != nil {
		return Session{}, err
	}
	if reply.Has("error") {
		return Session{}, fmt.Errorf("the login at %s failed: %.80s %.300s", i.URL, reply.Get("error"), reply.Get("error_description"))
	}
	answer, err := p.party.OAuth.Exchange(ctx, reply.Get("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		return Session{}, p.failed(err)
	}
	return p.session(ctx, answer, nonce)
}

func listen(ctx context.Context, redirect string) (_ net.Listener, address string, _ error) {
	u, err := url.Parse(redirect)
	if err != nil || u.Scheme != "http" || issuer.CheckURL(redirect) != nil {
		return nil, "", fmt.Errorf("%.200q is not of the form http://127.0.0.1:PORT/PATH", redirect)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "0")))
	if err != nil {
		return nil, "", err
	}
	u.Host = net.JoinHostPort(u.Hostname(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	return listener, u.String(), nil
}

// await returns the query of the request that has the state. Any page or
// program on this machine can send others.
func await(ctx context.Context, listener net.Listener, state string) (url.Values, error) {
	replies := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the login that flotilla is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this page, and go back to the terminal.")
		select {
		case replies <- r.URL.Query():
		default:
		}
	})}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	defer serving.Wait()
	defer server.Close()
	select {
	case reply := <-replies:
		// A browser keeps spare connections open, which Shutdown would wait for.
		briefly, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(briefly)
		return reply, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("the browser has not come back: %w; on a machine without one, use --device", context.Cause(ctx))
	}
}
