// Package builtinca is how a client that trusts a server's built-in authority
// gets that authority's certificate, when the server also has the operator's.
package builtinca

import (
	"crypto/x509"
	"regexp"
	"slices"

	"github.com/flotilla-sh/flotilla/internal/pemtext"
)

// Protocol is what such a client offers by ALPN, beside h2. It is never chosen.
const Protocol = "flotilla-builtin-ca"

var name = regexp.MustCompile(`^Flotilla [a-z2-7]{26}$`)

// Name returns the common name of a store's authority.
func Name(storeID string) string { return "Flotilla " + storeID }

// In reports whether PEM text holds a built-in authority.
func In(text []byte) bool {
	return slices.ContainsFunc(pemtext.Certificates(text), func(c *x509.Certificate) bool { return name.MatchString(c.Subject.CommonName) })
}
