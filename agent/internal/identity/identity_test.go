package identity

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
)

type issued struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// issue returns an authority if parent is nil.
func issue(t *testing.T, parent *issued, lifetime time.Duration, usage ...x509.ExtKeyUsage) *issued {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(lifetime), ExtKeyUsage: usage, BasicConstraintsValid: true, IsCA: parent == nil}
	template.Subject.CommonName = "leaf"
	if parent == nil {
		template.Subject.CommonName, parent = "authority", &issued{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Certificate, key.Public(), parent.key)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return &issued{certificate, key}
}

func TestOnlyTheTokensServerIsTrusted(t *testing.T) {
	ours, theirs := issue(t, nil, time.Hour), issue(t, nil, time.Hour)
	server, impostor := issue(t, ours, time.Hour, x509.ExtKeyUsageServerAuth), issue(t, theirs, time.Hour, x509.ExtKeyUsageServerAuth)
	id := &Identity{Token: &agentv1.JoinToken{Authority: jointoken.Fingerprint(ours.RawSubjectPublicKeyInfo)}}
	for name, chain := range map[string][]*issued{
		"the server":               {server, ours},
		"no chain":                 {server},
		"another server":           {impostor, theirs},
		"ours, but not the signer": {impostor, ours},
		"another agent":            {issue(t, ours, time.Hour, x509.ExtKeyUsageClientAuth), ours},
		"expired":                  {issue(t, ours, -time.Hour, x509.ExtKeyUsageServerAuth), ours},
	} {
		var state tls.ConnectionState
		for _, link := range chain {
			state.PeerCertificates = append(state.PeerCertificates, link.Certificate)
		}
		if err := id.TLS(nil).VerifyConnection(state); (err == nil) != (name == "the server") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
