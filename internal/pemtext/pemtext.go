// Package pemtext reads certificates and keys as users give them, which may be
// after the byte order mark that editors on Windows write.
package pemtext

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
)

// Certificates returns those that can be read, in order, and passes over keys.
func Certificates(text []byte) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode(unmarked(text)); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// Pool returns the certificates as roots, or nil if there is none.
func Pool(text []byte) *x509.CertPool {
	if pool := x509.NewCertPool(); pool.AppendCertsFromPEM(unmarked(text)) {
		return pool
	}
	return nil
}

// KeyPair is tls.X509KeyPair.
func KeyPair(chain, key []byte) (tls.Certificate, error) {
	return tls.X509KeyPair(unmarked(chain), unmarked(key))
}

func unmarked(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }
