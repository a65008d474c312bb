package login

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/oauth2"

	"github.com/flotilla-sh/flotilla/cli/internal/private"
	"github.com/flotilla-sh/flotilla/internal/issuer"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Session is a login. One without an issuer is just a token that the user gave.
type Session struct {
	Token        string    `json:"token"`
	Issuer       *Issuer   `json:"issuer,omitempty"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	RenewAt      time.Time `json:"renewAt,omitzero"`
}

func (s Session) due() bool { return s.RefreshToken != "" && !time.Now().Before(s.RenewAt) }

// renewal leaves a call time to reach the server with the token.
func renewal(expires time.Time) time.Time {
	return expires.Add(-min(time.Minute, time.Until(expires)/2))
}

// Store is the file of one context's login, and a client.TokenSource. The zero
// Store has no login and keeps none.
type Store struct {
	path string
}

// NewStore returns the store, within dir, of a config file's context. The server
// is part of its name, so that no change of the context sends a login elsewhere.
func NewStore(dir, configFile, context, server string) Store {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", configFile, context, server))
	return Store{filepath.Join(dir, fmt.Sprintf("%x.json", sum[:16]))}
}

// Exists reports whether the user is logged in.
func (s Store) Exists() bool {
	_, err := os.Stat(s.path)
	return err == nil
}

// Save replaces the login.
func (s Store) Save(ctx context.Context, session Session) error {
	if s.path == "" {
		return errors.New("there is no home directory to keep the login in: set HOME or XDG_CONFIG_HOME")
	}
	return private.Locked(ctx, s.path, func() error { return s.write(session) })
}

// Remove forgets the login, if there is one, and returns it if it can be read.
func (s Store) Remove(ctx context.Context) (session Session, _ error) {
	if !s.Exists() {
		return session, nil
	}
	err := private.Locked(ctx, s.path, func() error {
		session, _ = s.read()
		return os.RemoveAll(s.path)
	})
	return session, err
}

// Revoke asks the issuer to renew the session no more.
func (s Session) Revoke(ctx context.Context) error {
	if s.RefreshToken == "" {
		return nil
	}
	ctx, p, err := s.Issuer.discover(ctx)
	if err != nil {
		return err
	}
	return p.revoke(ctx, s.RefreshToken)
}

// Token returns the login's token, renewed if it is about to expire.
func (s Store) Token(ctx context.Context) (string, error) {
	session, err := s.read()
	if err != nil || !session.due() {
		return session.Token, err
	}
	// A refresh token works once, and using it again may end the whole login.
	err = private.Locked(ctx, s.path, func() (err error) {
		if session, err = s.read(); err != nil || !session.due() {
			return err
		}
		// Nor may its successor be lost to a call that gives up.
		return s.renew(context.WithoutCancel(ctx), &session)
	})
	if _, expires, _ := issuer.Peek(session.Token); err != nil && !time.Now().Before(expires) {
		return "", err
	}
	return session.Token, nil
}

func (s Store) renew(ctx context.Context, session *Session) error {
	ctx, p, err := session.Issuer.discover(ctx)
	if err != nil {
		return problem.New(problem.Unavailable, "can't renew the login: %w", err)
	}
	answer, err := p.party.OAuth.TokenSource(ctx, &oauth2.Token{RefreshToken: session.RefreshToken}).Token()
	if err != nil {
		reason, refused := refusal(err)
		if refused {
			return fmt.Errorf("the login has ended, as %s says %s: run flotilla login", p.URL, reason)
		}
		return problem.New(problem.Unavailable, "can't renew the login at %s: %s", p.URL, reason)
	}
	session.RefreshToken = answer.RefreshToken
	renewed, err := p.session(ctx, answer, "")
	if err == nil {
		*session = renewed
	} else {
		err = fmt.Errorf("can't renew the login: %w; run flotilla login", err)
	}
	return errors.Join(err, s.write(*session))
}

func (s Store) read() (session Session, _ error) {
	text, err := os.ReadFile(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return session, errors.New("you have logged out: run flotilla login")
	case err != nil:
		return session, err
	case json.Unmarshal(text, &session) != nil || session.RefreshToken != "" && session.Issuer == nil:
		return Session{}, fmt.Errorf("the login in %s is damaged: run flotilla login", s.path)
	}
	return session, nil
}

func (s Store) write(session Session) error {
	text, err := json.Marshal(session)
	if err != nil {
		return err
	}
	return private.Write(s.path, text)
}
