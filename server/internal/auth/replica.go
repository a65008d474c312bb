package auth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
)

// ReplicaName is the name in a replica's certificate. No resolver knows it.
func ReplicaName(id string) string { return id + ".replica.flotilla.invalid" }

// ReplicaTLS returns the configuration of both ends of a replica's links to the
// others. Each end must show a certificate that is good for servers, which the
// authority gives to nobody but a holder of its own key.
func (a *Authority) ReplicaTLS(id string) *tls.Config {
	own := &serverCertificate{authority: a, hosts: []string{ReplicaName(id)}}
	roots := x509.NewCertPool()
	roots.AddCert(a.certificate)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, RootCAs: roots, SessionTicketsDisabled: true,
		GetCertificate:       own.get,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own.get(nil) },
		// The usual check of a client would admit agents, and no server.
		ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return errors.New("a replica must show its certificate")
			}
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}})
			return err
		},
	}
}
