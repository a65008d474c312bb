// Package identity is who the agent is: a private key that a join token has
// bound to a cluster's name. Both are kept in a Secret, which replicas share.
// Certificates are not kept, as the key can always get another.
package identity

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/flotilla-sh/flotilla/internal/jointoken"
	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
)

// Identity is a join token and the key that redeems it.
type Identity struct {
	Token *agentv1.JoinToken
	Key   *ecdsa.PrivateKey
	// Joined is whether the server had accepted it before it was loaded.
	Joined bool
}

// ErrOtherServer is how a connection fails to a server that the token doesn't name.
var ErrOtherServer = errors.New("the server at the join token's address is not the one that issued it: its certificate is from another authority")

// Name is that of the Secret and the Lease of a cluster's agents.
func Name(cluster string) string { return "flotilla-agent-" + cluster }

// EnrolRequest asks for a certificate, the first or a later one.
func (id *Identity) EnrolRequest() (*agentv1.EnrolRequest, error) {
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, id.Key)
	return &agentv1.EnrolRequest{Cluster: id.Token.GetCluster(), Secret: id.Token.GetSecret(), CertificateRequest: request}, err
}

// TLS returns a configuration that trusts only the token's server, and presents
// the certificate, in DER, unless that is nil.
func (id *Identity) TLS(certificate []byte) *tls.Config {
	config := &tls.Config{
		MinVersion: tls.VersionTLS13,
		// The usual check needs the authority's certificate, and a token has room
		// only for its fingerprint. verifyServer takes its place.
		InsecureSkipVerify: true,
		VerifyConnection:   id.verifyServer,
	}
	if certificate != nil {
		config.Certificates = []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: id.Key}}
	}
	return config
}

// verifyServer ignores host names: the authority signs for no other server.
func (id *Identity) verifyServer(state tls.ConnectionState) error {
	chain := state.PeerCertificates
	if len(chain) < 2 || !bytes.Equal(jointoken.Fingerprint(chain[1].RawSubjectPublicKeyInfo), id.Token.GetAuthority()) {
		return ErrOtherServer
	}
	roots := x509.NewCertPool()
	roots.AddCert(chain[1])
	if _, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}); err != nil {
		return fmt.Errorf("the server's certificate is not valid at %s: %w", time.Now().UTC().Format(time.RFC3339), err)
	}
	return nil
}
