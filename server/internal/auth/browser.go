package auth

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// BrowserTLS is ListenerTLS for browsers. A request for a certificate can make
// one prompt its user, so it is made only for the operator's authorities.
func (u *Users) BrowserTLS(builtin *tls.Config) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := builtin.Clone()
		config.NextProtos, config.ClientAuth, config.ClientCAs = []string{"h2", "http/1.1"}, tls.NoClientCert, nil
		if u.operator.clients != nil {
			config.ClientAuth, config.ClientCAs = tls.RequestClientCert, u.operator.clients.get().pool
		}
		if u.operator.served != nil {
			config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return u.operator.served.get(), nil }
		}
		return config, nil
	}}
}

// AdmitBrowser holds a browser to --tls-verify. The certificate in its session
// does not do, as a cookie can be copied without the key.
func (u *Users) AdmitBrowser(presented []*x509.Certificate) error {
	if !u.operator.required {
		return nil
	}
	if len(presented) == 0 {
		return problem.New(problem.PermissionDenied, "the server requires a client certificate of every user: import yours into the browser, and restart that")
	}
	if _, err := u.certified(presented); err != nil {
		return problem.New(problem.PermissionDenied, "%w", err)
	}
	return nil
}

// IssuerClient returns the HTTP client for an issuer that the settings named.
func (u *Users) IssuerClient(url string) *http.Client { return u.issuers[url].keys.client }
