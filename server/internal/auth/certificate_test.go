package auth

import (
	"crypto/ecdsa"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

func TestACallAndItsConnectionEndWithTheCertificate(t *testing.T) {
	own, other := newStore(t), newStore(t)
	synctest.Test(t, func(t *testing.T) {
		// Another store's authority stands in for the operator's.
		operator, file := must(LoadAuthority(t.Context(), other)), filepath.Join(t.TempDir(), "ca.pem")
		must(0, os.WriteFile(file, []byte(operator.PEM()), 0o600))
		users := must(NewUsers(NewTokens(own), must(LoadAuthority(t.Context(), own)), Settings{ClientCA: file, Verify: true}, hclog.NewNullLogger()))
		token := must(users.Tokens.Issue(t.Context(), "admin", viewer("ci"))).GetText()

		for _, authorization := range []string{"", "Bearer " + token} {
			var info credentials.TLSInfo
			key := AgentKey{public: &operator.key.(*ecdsa.PrivateKey).PublicKey}
			info.State.PeerCertificates = []*x509.Certificate{must(x509.ParseCertificate(must(operator.IssueAgent("alice", key, time.Hour))))}
			ctx := metadata.NewIncomingContext(peer.NewContext(t.Context(), &peer.Peer{AuthInfo: info}), metadata.Pairs("authorization", authorization))
			began := time.Now()
			err := must(users.Identify(ctx)).While(ctx, linger)
			if !problem.Is(err, problem.Unauthenticated) || !strings.Contains(err.Error(), "cert:alice expired") || time.Since(began) != time.Hour {
				t.Errorf("after %s: %v", time.Since(began), err)
			}
			time.Sleep(time.Second)
			if _, err := users.Identify(ctx); !problem.Is(err, problem.Unauthenticated) {
				t.Errorf("the next call on the connection: %v", err)
			}
		}
	})
}
