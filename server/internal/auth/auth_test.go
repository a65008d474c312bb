package auth

import (
	"crypto/x509"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t *testing.T) *store.Store {
	s := must(store.Open(t.Context(), store.Config{Driver: store.Memory}))
	t.Cleanup(func() { s.Close() })
	return s
}

func TestWrongTokens(t *testing.T) {
	tokens := NewTokens(newStore(t))
	good := must(tokens.Create(t.Context(), "a", storev1.Role_ROLE_ADMIN))
	expired := must(tokens.Create(t.Context(), "b", storev1.Role_ROLE_ADMIN))
	must(tokens.table.Update(t.Context(), must(tokens.Verify(t.Context(), expired)).GetId(), func(token *storev1.Token) error {
		token.Expires = timestamppb.New(time.Now().Add(-time.Second))
		return nil
	}))
	foreign := must(NewTokens(newStore(t)).Create(t.Context(), "a", storev1.Role_ROLE_ADMIN))
	const secret = 26
	for _, text := range []string{"", "x", good + "a", good[:len(good)-secret] + foreign[len(foreign)-secret:], foreign, expired} {
		_, err := tokens.Verify(t.Context(), text)
		if !problem.Is(err, problem.Unauthenticated) || len(text) > secret && strings.Contains(err.Error(), text[len(text)-secret:]) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestServerCertificateStaysValidUnderOneAuthority(t *testing.T) {
	s := newStore(t)
	synctest.Test(t, func(t *testing.T) {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(must(LoadAuthority(t.Context(), s)).PEM()))
		config := must(must(LoadAuthority(t.Context(), s)).ServerTLS([]string{"flotilla.example", "127.0.0.1"}))
		for range 12 {
			leaf := must(x509.ParseCertificate(must(config.GetCertificate(nil)).Certificate[0]))
			for _, host := range []string{"flotilla.example", "127.0.0.1"} {
				if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: time.Now().Add(serverLifetime / 3)}); err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(serverLifetime / 4)
		}
	})
}
