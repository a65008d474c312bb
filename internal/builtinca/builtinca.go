// Package builtinca is how a client that trusts a server's built-in authority
// gets that authority's certificate, when the server also has the operator's.
package builtinca

import (
	"crypto/x509"
	"encoding/pem"
	"regexp"
	"slices"
)

// Protocol is what such a client offers by ALPN, beside h2. It is never chosen.
const Protocol = "flotilla-builtin-ca"

var name = regexp.MustCompile(`^Flotilla [a-z2-7]{26}$`)

// Name returns the common name of a store's authority.
func Name(storeID string) string { return "Flotilla " + storeID }

// In reports whether PEM text holds a built-in authority.
func In(text []byte) bool {
	return slices.ContainsFunc(Certificates(text), func(c *x509.Certificate) bool { return name.MatchString(c.Subject.CommonName) })
}

// Certificates returns those that can be read from PEM text.
func Certificates(text []byte) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}
